"""Where a command's words go: results to standard output, all else to standard error."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Console:
    as_json: bool

    @property
    def is_terminal(self) -> bool:
        return sys.stdout.isatty()

    def result(self, data: Any, for_people: Callable[[], Iterable[str]]) -> None:
        """Print `data` under `--json`, or else the lines for people."""
        for line in [json.dumps(data, indent=2)] if self.as_json else for_people():
            print(line)

    def say(self, message: str) -> None:
        print(message, file=sys.stderr)

    def progress(self, unit: str, total: int | None = None) -> Any:
        """A tqdm bar, drawn only in a terminal."""
        from tqdm import tqdm

        return tqdm(total=total, unit=f" {unit}", disable=None, leave=False)

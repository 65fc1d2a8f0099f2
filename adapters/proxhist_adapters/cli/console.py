"""Where a command's words go: results to standard output, all else to standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from proxhist_adapters.common.text import printable


@dataclass(frozen=True)
class Block:
    """A block of color in a line. It shows only in a terminal, and not under `NO_COLOR`."""

    hex: str
    width: int = 2


Line = str | Sequence[str | Block]


@dataclass(frozen=True)
class Console:
    """Every line is escaped here, so commands may put file names and metadata straight in."""

    as_json: bool

    @property
    def is_terminal(self) -> bool:
        return sys.stdout.isatty()

    def result(self, data: Any, for_people: Callable[[], Iterable[Line]]) -> None:
        """Print `data` under `--json`, or else the lines for people."""
        if self.as_json:
            print(json.dumps(data, indent=2))
        else:
            terminal = self.is_terminal
            for line in for_people():
                parts = [line] if isinstance(line, str) else line
                print("".join(_render(part, terminal) for part in parts))
        sys.stdout.flush()

    def say(self, message: str) -> None:
        print(printable(message), file=sys.stderr)

    def progress(self, unit: str, total: int | None = None) -> Any:
        """A tqdm bar, drawn only in a terminal."""
        from tqdm import tqdm

        return tqdm(total=total, unit=f" {unit}", disable=None, leave=False)


def _render(part: str | Block, terminal: bool) -> str:
    if isinstance(part, str):
        return printable(part, keep_bytes=not terminal)
    if not terminal or os.environ.get("NO_COLOR"):
        return ""
    red, green, blue = bytes.fromhex(part.hex.removeprefix("#"))
    return f"\x1b[48;2;{red};{green};{blue}m{' ' * part.width}\x1b[0m"

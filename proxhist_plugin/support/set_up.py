"""Slow preparation, such as loading a model, done once for each instance in each process."""

import threading
from typing import Any, Protocol

_ADDED = "_added_by_set_up"
_lock = threading.RLock()


class SetsUp(Protocol):
    """What extractors and embedders share."""

    def set_up(self) -> None:
        """Load what is slow to load, onto `self`. It runs once, before any thread uses `self`."""
        return

    def ensure_set_up(self) -> None:
        """Call `set_up`, unless it has run."""
        if _ADDED not in vars(self):
            with _lock:
                if _ADDED not in vars(self):
                    before = set(vars(self))
                    self.set_up()
                    vars(self)[_ADDED] = {_ADDED, *vars(self)} - before

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets it as it was before `set_up`, and sets it up for itself."""
        added = vars(self).get(_ADDED, ())
        return {name: value for name, value in vars(self).items() if name not in added}

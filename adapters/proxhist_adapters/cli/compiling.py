"""Tell the user why a first run is slow, and make it less so."""

import atexit
import gc
from contextlib import suppress

from numba.core import event

from proxhist_adapters.cli.console import Console
from proxhist_plugin.support.threads import worker_count


class _FirstRun(event.Listener):
    def __init__(self, console: Console) -> None:
        self._console, self._announced, self._depth = console, False, 0

    def on_start(self, started: event.Event) -> None:
        self._depth += 1
        gc.disable()  # numba makes so many objects that collecting takes a fifth of its time
        if not self._announced:
            self._announced = True
            self._console.say("proxhist: compiling for this computer; later runs start at once")
        if started.data["dispatcher"].py_func.__module__ == "proxhist_plugin.default.measure":
            self._compile_ahead()

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            gc.enable()

    def _compile_ahead(self) -> None:
        """While this process compiles measuring, another core compiles what follows it."""
        from proxhist_index.compiling import start_step

        if self._depth == 1 and worker_count(None) > 1:
            with suppress(OSError):
                atexit.register(start_step("scoring").kill)


def announce_compiling(console: Console) -> None:
    """Say so once, when the first kernel turns out not to be in the cache."""
    event.register("numba:compile", _FirstRun(console))

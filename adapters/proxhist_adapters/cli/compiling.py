"""Tell the user why a first run is slow."""

from numba.core import event

from proxhist_adapters.cli.console import Console


class _Notice(event.Listener):
    def __init__(self, console: Console) -> None:
        self.console = console
        self.given = False

    def on_start(self, _: event.Event) -> None:
        if not self.given:
            self.given = True
            self.console.say("proxhist: compiling for this computer; later runs start at once")

    def on_end(self, _: event.Event) -> None:
        pass


def announce_compiling(console: Console) -> None:
    """Say so once, when the first kernel turns out not to be in the cache."""
    event.register("numba:compile", _Notice(console))

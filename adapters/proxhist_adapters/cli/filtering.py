"""Tell the user when `--where` names a key or a value that no picture has."""

from proxhist_adapters.cli.console import Console
from proxhist_index import Collection, filter_hint
from proxhist_plugin import UsageError
from proxhist_plugin.filters import AnyOf, Filter, Not


def say_hint(collection: Collection, where: Filter, console: Console) -> None:
    if hint := filter_hint(collection, where):
        console.say(f"proxhist: {hint}")


def refuse_mistyped_negation(collection: Collection, where: Filter) -> None:
    """For a command that destroys: `seson!=summer` holds for every row."""
    for condition in where:
        if isinstance(condition, AnyOf):
            for option in condition.options:
                refuse_mistyped_negation(collection, option)
        elif isinstance(condition, Not) and (hint := filter_hint(collection, (condition,))):
            raise UsageError(f"nothing was done, as a part of the filter spares no row: {hint}")

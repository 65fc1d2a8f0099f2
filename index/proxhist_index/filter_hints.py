"""Why a filter may not mean what its author thinks: a mistyped key or value."""

import difflib
from collections.abc import Iterator, Sequence

from proxhist_index.collection import Collection
from proxhist_plugin.filters import (
    FACT,
    FOLDER,
    AnyOf,
    Filter,
    Has,
    Not,
    OneOf,
    Range,
    Scalar,
    Where,
    parse_filter,
)
from proxhist_plugin.store import LACKS, Store

_CONDITIONS_TRIED = 20
_VALUES_COMPARED = 5000
_SHOWN = 8


def filter_hint(collection: Collection, where: Where) -> str | None:
    """One line about a key or a value that no row has, with the nearest that some row has.

    Such a condition makes a filter match nothing or, under a "not", everything. The result is None
    if there is no such condition. `{"seson": "summer"}` may give
    "no picture has the key 'seson': did you mean 'season'?".
    """
    store, parsed = collection.store, parse_filter(where)
    by_key: dict[tuple[str, bool], list[OneOf | Has | Range]] = {}
    for condition, negated in _keyed(parsed, False):
        by_key.setdefault((condition.key, negated), []).append(condition)
    for (key, negated), conditions in list(by_key.items())[:_CONDITIONS_TRIED]:
        # A typed 2020 becomes several conditions, of which only one is meant.
        if key == FACT + LACKS or any(store.count((c,)) for c in conditions) or not store.count():
            continue
        if not store.count((Has(key),)):
            hint = _about_key(store, key, isinstance(conditions[0], Has) and negated)
        elif isinstance(conditions[0], OneOf):
            hint = _about_values(store, conditions[0], negated)
        else:
            hint = _about_ranges(store, key, [c for c in conditions if isinstance(c, Range)])
        if hint:
            return hint
    return None


def _keyed(where: Filter, negated: bool) -> Iterator[tuple[OneOf | Has | Range, bool]]:
    for condition in where:
        if isinstance(condition, Not):
            yield from _keyed(condition.where, not negated)
        elif isinstance(condition, AnyOf):
            for option in condition.options:
                yield from _keyed(option, negated)
        elif isinstance(condition, OneOf | Has | Range):
            yield condition, negated


def _about_key(store: Store, key: str, absence_is_asked: bool) -> str | None:
    keys = store.keys()
    # The prefix that all facts share would make any two of them look alike.
    near = _nearest([key.removeprefix(FACT)], [known.removeprefix(FACT) for known in keys])
    if near is not None:
        return f"no picture has the key {key!r:.80}: did you mean {keys[near]!r:.80}?"
    if absence_is_asked:
        return None
    own_first = sorted(keys, key=lambda known: known.startswith(FACT))
    return f"no picture has the key {key!r:.80}; the keys are {_listed(own_first)}"


def _about_values(store: Store, wanted: OneOf, negated: bool) -> str | None:
    if not wanted.values:
        return None
    key, texts = wanted.key, [str(value) for value in wanted.values[:_SHOWN]]
    # Among a million product codes, the commonest would seldom hold the one that is meant.
    respelled = tuple(change(text) for text in texts for change in (str.lower, str.upper))
    counted = store.count_values(key, (OneOf(key, respelled),), _SHOWN)
    values = [value for value, _ in counted or store.count_values(key, (), _VALUES_COMPARED)]
    shown = wanted.values[-1 if key == FOLDER else 0]  # a folder's last is its absolute path
    start = f"no picture has {key} {shown!r:.80}"
    if (near := _nearest(texts, [str(value) for value in values])) is not None:
        return f"{start}: did you mean {values[near]!r:.80}?"
    return None if negated or not values else f"{start}; the commonest are {_listed(values)}"


def _about_ranges(store: Store, key: str, ranges: Sequence[Range]) -> str | None:
    whole = [Range(key, -float("inf"), float("inf"), each.of_dates) for each in ranges]
    if any(store.count((each,)) for each in whole):
        return None
    kind = "dates" if ranges[0].of_dates else "numbers"
    values = [value for value, _ in store.count_values(key, (), 3)]
    return f"{key!r:.80} holds no {kind} to compare, but values such as {_listed(values)}"


def _nearest(typed: Sequence[str], known: Sequence[str]) -> int | None:
    """The position of the known text that is most like a typed one, if any is much like it."""
    folded = [text.casefold()[-80:] for text in known]
    for text in typed:
        for near in difflib.get_close_matches(text.casefold()[-80:], folded, 1, 0.7):
            return folded.index(near)
    return None


def _listed(values: Sequence[Scalar]) -> str:
    shown = ", ".join(f"{value!r:.40}" for value in values[:_SHOWN])
    return shown + (", ..." if len(values) > _SHOWN else "")

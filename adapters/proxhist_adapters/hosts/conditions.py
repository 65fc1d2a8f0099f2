"""A filter in the form that every host can answer: tests of a row's key, `terms` and `numbers`.

Chroma cannot negate a whole expression, and in SQL the negation of a test of NULL is not true. So
a negation is moved down to the single tests, and each host knows how to negate those.
"""

from dataclasses import dataclass
from typing import Literal

from proxhist_adapters.hosts.columns import key_of, ordinal, token
from proxhist_plugin import filters
from proxhist_plugin.filters import Filter

Operator = Literal["and", "or"]


@dataclass(frozen=True, slots=True)
class Terms:
    """The row's `terms` hold one of these tokens. There is at least one."""

    tokens: list[str]
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Keys:
    """The row's key is one of these. There is at least one, and it is the user's own text."""

    keys: list[str]
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Between:
    """The row's `numbers` hold an ordinal from `low` to `high` under this token."""

    token: str
    low: int
    high: int
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Joined:
    """Two or more predicates."""

    operator: Operator
    parts: list["Predicate"]


Predicate = Terms | Keys | Between | Joined

_IN_NO_ROW = [token("")]


def predicate_of(where: Filter) -> Predicate | None:
    """None for the filter that keeps every row."""
    return _all_of(where, False) if where else None


def _all_of(where: Filter, negated: bool) -> Predicate:
    return _join("or" if negated else "and", [_one(condition, negated) for condition in where])


def _one(condition: filters.Condition, negated: bool) -> Predicate:
    match condition:
        case filters.OneOf() | filters.Has() if terms := condition.terms():
            return Terms([token(term) for term in dict.fromkeys(terms)], negated)
        case filters.Range(low=low, high=high) if low <= high:
            return Between(token(condition.name), ordinal(low), ordinal(high), negated)
        case filters.Ids(ids) if ids:
            return Keys([key_of(id_) for id_ in dict.fromkeys(ids)], negated)
        case filters.Not(where):
            return _all_of(where, not negated)
        case filters.AnyOf(options):
            return _join("and" if negated else "or", [_all_of(one, negated) for one in options])
        case filters.OneOf() | filters.Has() | filters.Range() | filters.Ids():
            return Terms(_IN_NO_ROW, negated)


def _join(operator: Operator, parts: list[Predicate]) -> Predicate:
    if not parts:  # all of nothing holds for every row, and any of nothing for none
        return Terms(_IN_NO_ROW, negated=operator == "and")
    return parts[0] if len(parts) == 1 else Joined(operator, parts)


def balanced(operator: Operator, tests: list[str]) -> str:
    """Tests joined as text, in pairs of pairs: a long chain would exhaust a parser's stack."""
    if half := len(tests) // 2:
        return f"({balanced(operator, tests[:half])} {operator} {balanced(operator, tests[half:])})"
    return tests[0]

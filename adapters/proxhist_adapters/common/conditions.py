"""Filters as people type them, such as `size=s,m and price<50`, or as JSON objects.

docs/filters.md gives the grammar.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from proxhist_plugin import UsageError
from proxhist_plugin.filters import Filter, Scalar, parse_filter
from proxhist_plugin.support.dates import period

MAX_LENGTH = 100_000  # characters of one typed filter

_Where = Mapping[str, Any]

_RELATION = r"!=|<>|>=|<=|==|=|>|<"
_BOUNDS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
# A quote counts only around a whole key or value, so that 5" and it's need none.
_QUOTED = r"""(?<![^\s,=<>:])(?:"[^"]*+"|'[^']*+')(?![^\s,;=<>!])"""
_COMPARISON = re.compile(rf"(.+?)({_RELATION})(.*)", re.DOTALL)
_PREFIXED = re.compile(r"(has|no|id):(.+)", re.DOTALL)
_NOT = re.compile(r"not\s++", re.IGNORECASE)
# What lies between two conditions. It joins them only if a condition follows, which starts with
# a key of one word. So "black and white" and "s,m" stay values.
_JOINT = re.compile(
    r"(?<!\s)(?:,?\s++(?P<word>and|or|&&?|\|\|?)\s++|\s*+(?P<sign>&&|\|\||[,;])\s*+|\s++)"
    rf"(?=(?:not\s++)?(?:(?:has|no|id):\S|[^\s,;&|=<>!]++\s*+(?:{_RELATION})))",
    re.IGNORECASE,
)
_STARTED = re.compile(r"[=<>]\s*+\S|\b(?:has|no|id):\S")  # a condition, up to its value
_WORD = re.compile(r"\s(?:and|or)\s", re.IGNORECASE)
_SEPARATOR = re.compile(r",(?! )")  # "Paris, France" is one value
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")  # "007" is only text
_YEAR = re.compile(r"(18|19|20|21)[0-9]{2}")


def parse_conditions(conditions: Iterable[str | Mapping[str, Any]]) -> Filter:
    """The filter under which all of them hold."""
    wheres = (_where(c) if isinstance(c, str) else c for c in conditions)
    return tuple(condition for where in wheres for condition in parse_filter(where))


def _where(text: str) -> _Where:
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the filter {text!r:.80} is not valid JSON: {error}") from None
    if len(text) > MAX_LENGTH:
        raise UsageError(f"a typed filter has at most {MAX_LENGTH:,} characters: give it as JSON")
    options: list[list[_Where]] = [[]]
    for condition, or_follows in _conditions(text.strip()):
        options[-1].append(_condition(condition))
        if or_follows:
            options.append([])
    return _any_of([{"$and": option} for option in options])


def _conditions(text: str) -> Iterator[tuple[str, bool]]:
    """Each condition's text, and whether "or" comes after it."""
    masked, start = _masked(text), 0
    while (begun := _STARTED.search(masked, start)) and (
        joint := _JOINT.search(masked, begun.end())
    ):
        word = (joint["word"] or joint["sign"] or "").lower()
        if not word and _WORD.search(masked, begun.end(), joint.start()):
            raise UsageError(
                f"the filter {text!r:.80} can be read in two ways: put quotes around the key or "
                "the value that has several words"
            )
        yield text[start : joint.start()], word in ("or", "|", "||")
        start = joint.end()
    yield text[start:], False


def _condition(text: str) -> _Where:
    if negation := _NOT.match(text):
        return {"$not": _plain_condition(text[negation.end() :])}
    return _plain_condition(text)


def _plain_condition(text: str) -> _Where:
    found, prefixed = _COMPARISON.fullmatch(_masked(text)), _PREFIXED.fullmatch(text)
    if prefixed and prefixed[1] == "id":
        ids = [_unquoted(word) for word in _words(prefixed[2])]
        return {"$ids": ids + [os.path.abspath(id_) for id_ in ids]}  # noqa: PTH100
    if prefixed and not found:
        return {_unquoted(prefixed[2].strip()): {"exists": prefixed[1] == "has"}}
    if not found or (
        found[1].lstrip().startswith("(") and found[1].count("(") > found[1].count(")")
    ):
        raise UsageError(
            "a filter reads like shop=a, size!=s,m, price>=10 or no:price, joined by 'and' and "
            f"'or' with no brackets, not {text!r:.80}"
        )
    key, relation, value = (text[slice(*found.span(n))].strip() for n in (1, 2, 3))
    if relation in _BOUNDS:
        return _bounded(_unquoted(key), _BOUNDS[relation], _unquoted(value))
    equal = _equal(_unquoted(key), _words(value))
    return {"$not": equal} if relation in ("!=", "<>") else equal


def _equal(key: str, words: list[str]) -> _Where:
    """A date is also its whole period, so that 2020-06 finds every day of that June."""
    values = [meaning for word in words for meaning in _meanings(word)]
    periods = [{key: {"gte": word, "lte": word}} for word in words if _is_date(word)]
    return _any_of([{key: values}, *periods])


def _bounded(key: str, bound: str, word: str) -> _Where:
    """2020 may be a number or a year."""
    meanings: list[str | float] = [word] if _is_date(word) else []
    try:
        meanings.append(float(word))
    except ValueError:
        if not meanings:
            raise UsageError(
                f"the range on {key!r} takes a number, or a date such as 2020-06-30, 2020-06 or "
                f"2020, not {word!r:.80}"
            ) from None
    return _any_of([{key: {bound: meaning}} for meaning in meanings])


def _any_of(options: list[Any]) -> _Where:
    return options[0] if len(options) == 1 else {"$or": options}


def _words(text: str) -> list[str]:
    commas = [-1, *(found.start() for found in _SEPARATOR.finditer(_masked(text))), len(text)]
    return [text[before + 1 : after] for before, after in pairwise(commas)]


def _meanings(word: str) -> list[Scalar]:
    """Typed text has no type, so 2020 finds both the number and the text. Quoted, it is text."""
    return [word, json.loads(word)] if _LITERAL.fullmatch(word) else [_unquoted(word)]


def _is_date(word: str) -> bool:
    return bool(_YEAR.fullmatch(word) or ("-" in word and period(word)))


def _masked(text: str) -> str:
    """The same length, with all that is quoted made one plain word."""
    return re.sub(_QUOTED, lambda quoted: "x" * len(quoted[0]), text)


def _unquoted(word: str) -> str:
    return word[1:-1] if re.fullmatch(_QUOTED, word) else word

"""Filters as people type them: `shop=a`, `size=s,m`, `price>=10`, or a JSON object."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from proxhist_plugin import UsageError
from proxhist_plugin.filters import Filter, Scalar, parse_filter

_CONDITION = re.compile(r"(.+?)(!=|>=|<=|==|=|>|<)(.*)", re.DOTALL)
_BOUNDS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
_SEPARATOR = re.compile(r",(?! )")  # "Paris, France" is one value
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")  # "007" is only text


def parse_conditions(conditions: Iterable[str | Mapping[str, Any]]) -> Filter:
    """The filter under which all of them hold."""
    wheres = (_where(c) if isinstance(c, str) else c for c in conditions)
    return tuple(condition for where in wheres for condition in parse_filter(where))


def _where(text: str) -> Mapping[str, Any]:
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the filter {text!r:.80} is not valid JSON: {error}") from None
    found = _CONDITION.fullmatch(text)
    if not found or found[2] == "!=":
        raise UsageError(f"a filter reads like shop=a, size=s,m or price>=10, not {text!r:.80}")
    key, relation, value = (part.strip() for part in found.groups())
    if relation not in _BOUNDS:
        return {key: [meaning for word in _SEPARATOR.split(value) for meaning in _meanings(word)]}
    try:
        return {key: {_BOUNDS[relation]: float(value)}}
    except ValueError:
        raise UsageError(f"the range on {key!r} takes a number, not {value!r:.80}") from None


def _meanings(word: str) -> list[Scalar]:
    """Typed text has no type, so 2020 finds both the number and the text."""
    return [word, json.loads(word)] if _LITERAL.fullmatch(word) else [word]

"""Extractor settings: frozen dataclasses of booleans, numbers and strings."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, TypeVar

from proxhist_plugin.errors import UsageError

S = TypeVar("S")

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclasses.dataclass(frozen=True)
class NoSettings:
    """For an extractor with nothing to set."""


def scoring(default: S) -> S:
    """Declare a setting that changes distances but not descriptors."""
    return dataclasses.field(default=default, metadata={"scoring": True})


def measuring_values(settings: Any) -> dict[str, Any]:
    """The settings that shape a descriptor."""
    fields = dataclasses.fields(settings)
    return {f.name: getattr(settings, f.name) for f in fields if "scoring" not in f.metadata}


def build_settings(kind: type[Any], values: Mapping[str, Any], extractor: str) -> Any:
    """Make `kind` from values that may be text, as a command line gives them."""
    defaults = dataclasses.asdict(kind())
    for key in values.keys() - defaults.keys():
        known = ", ".join(defaults) or "none"
        raise UsageError(f"{extractor} has no setting {key!r}; its settings: {known}")
    return kind(**{key: _convert(key, value, type(defaults[key])) for key, value in values.items()})


def _convert(key: str, value: Any, kind: type[Any]) -> Any:
    try:
        converted = _TRUTH[str(value).lower()] if kind is bool else kind(str(value))
        if kind is not float or math.isfinite(converted):
            return converted
    except (KeyError, ValueError):
        pass
    wanted = {bool: "true or false", int: "a whole number", float: "a finite number"}[kind]
    raise UsageError(f"the setting {key} must be {wanted}, not {value!r}")

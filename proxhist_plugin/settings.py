"""Settings of extractors and embedders: frozen dataclasses of booleans, numbers and strings."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, TypeVar, get_type_hints

from proxhist_plugin.errors import UsageError

S = TypeVar("S")

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclasses.dataclass(frozen=True)
class NoSettings:
    """For an extractor with nothing to set."""


class HasSettings(Protocol):
    """An extractor or an embedder, which is made from its settings."""

    name: ClassVar[str]
    settings_type: ClassVar[type[Any]] = NoSettings
    settings: Any

    def __init__(self, /, **settings: Any) -> None:
        self.settings = build_settings(self.settings_type, settings, self.name)

    def setting_values(self) -> dict[str, Any]:
        """All settings, as `get_extractor` or `get_embedder` takes them."""
        return dataclasses.asdict(self.settings)


def scoring(default: S) -> S:
    """Declare a setting that does not change what is stored of a picture."""
    return dataclasses.field(default=default, metadata={"scoring": True})


def measuring_values(settings: Any) -> dict[str, Any]:
    """The settings that shape a descriptor."""
    fields = dataclasses.fields(settings)
    return {f.name: getattr(settings, f.name) for f in fields if "scoring" not in f.metadata}


def is_earlier_form(values: tuple[Any, ...], settings: Any) -> bool:
    """Whether `values` are `measuring_values`, less later settings that are at their default."""
    left, defaults = list(values), default_values(type(settings))
    for name, value in measuring_values(settings).items():
        if left[:1] == [value]:
            del left[0]
        elif value != defaults[name]:
            return False
    return not left


def default_values(kind: type[Any]) -> dict[str, Any]:
    """Each setting's default, or None for one that must be given."""
    missing = dataclasses.MISSING
    return {f.name: None if f.default is missing else f.default for f in dataclasses.fields(kind)}


def build_settings(kind: type[Any], values: Mapping[str, Any], owner: str) -> Any:
    """Make `kind` from values that may be text, as a command line gives them."""
    defaults = default_values(kind)
    for key in values.keys() - defaults.keys():
        known = ", ".join(defaults) or "none"
        raise UsageError(f"{owner} has no setting {key!r}; its settings: {known}")
    types = {key: type(default) for key, default in defaults.items()}
    for key in (key for key, default in defaults.items() if default is None):
        if key not in values:
            raise UsageError(f"{owner} needs a value for its setting {key!r}")
        types[key] = get_type_hints(kind)[key]
    return kind(**{key: _convert(key, value, types[key]) for key, value in values.items()})


def _convert(key: str, value: Any, kind: type[Any]) -> Any:
    try:
        converted = _TRUTH[str(value).lower()] if kind is bool else kind(str(value))
        if kind is not float or math.isfinite(converted):
            return converted
    except (KeyError, ValueError):
        pass
    wanted = {bool: "true or false", int: "a whole number", float: "a finite number"}[kind]
    raise UsageError(f"the setting {key} must be {wanted}, not {value!r}")

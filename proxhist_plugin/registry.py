"""Find extractors, embedders and stores among the plugins."""

import importlib.metadata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from proxhist_plugin import hookspecs
from proxhist_plugin.embedder import Embedder
from proxhist_plugin.errors import PluginError
from proxhist_plugin.extractor import Extractor
from proxhist_plugin.settings import default_values
from proxhist_plugin.store import StoreOpener

DEFAULT_EXTRACTOR = "proxhist"

_NEEDS = {
    "proxhist_extractors": ("name", "summary_length", "capabilities", "settings_type"),
    "proxhist_embedders": ("name", "embed", "settings_type"),
    "proxhist_stores": ("name", "accepts", "open"),
}


@dataclass(frozen=True)
class ExtractorInfo:
    """An installed extractor or, with `error` set, a plugin that cannot be used."""

    name: str
    package: str | None
    version: str | None
    summary_length: int | None = None
    capabilities: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)  # the defaults; None if it has none
    error: str | None = None


@dataclass(frozen=True, eq=False)
class _Broken:
    """Registered in place of a plugin that failed to load."""

    error: str


@dataclass(frozen=True)
class _Offer:
    """One thing that a plugin's hook returned, or the reason why it returned none."""

    name: str
    plugin: str
    value: Any = None
    error: str | None = None


def plugin_manager() -> pluggy.PluginManager:
    """A new manager that holds every installed plugin. A broken one stops no other."""
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(hookspecs)
    for entry in entry_points(group=hookspecs.PROJECT):
        name = _plugin_name(entry)
        try:
            manager.register(entry.load(), name)
        except (Exception, SystemExit) as error:
            manager.unregister(name=name)
            manager.register(_Broken(_one_line(error)), name)
    return manager


def get_extractor(
    name: str = DEFAULT_EXTRACTOR,
    /,
    *,
    manager: pluggy.PluginManager | None = None,
    **settings: Any,
) -> Extractor:
    """The installed extractor of that name, with these settings."""
    return extractor_class(name, manager)(**settings)


def get_embedder(
    name: str, /, *, manager: pluggy.PluginManager | None = None, **settings: Any
) -> Embedder:
    """The installed embedder of that name, with these settings. Its model is not loaded yet."""
    return _named("embedder", name, manager)(**settings)


def extractor_class(name: str, manager: pluggy.PluginManager | None = None) -> type[Extractor]:
    return _named("extractor", name, manager)


def list_extractors(manager: pluggy.PluginManager | None = None) -> list[ExtractorInfo]:
    """Every installed extractor, and every plugin that failed to load. Compiles nothing."""
    metadata = cache(importlib.metadata.metadata)
    packages: dict[str, Any] = {
        name: metadata(entry.dist.name)
        for entry in entry_points(group=hookspecs.PROJECT)
        for name in (entry.name, _plugin_name(entry))
        if entry.dist
    }
    return [
        ExtractorInfo(
            offer.name,
            package=packages.get(offer.plugin, {}).get("Name"),
            version=packages.get(offer.plugin, {}).get("Version"),
            summary_length=offer.value and offer.value.summary_length,
            capabilities=offer.value.capabilities() if offer.value else (),
            settings=default_values(offer.value.settings_type) if offer.value else {},
            error=offer.error,
        )
        for offer in _offers(manager or plugin_manager(), "proxhist_extractors")
    ]


def list_embedders(manager: pluggy.PluginManager | None = None) -> list[str]:
    """The names of the installed embedders."""
    offers = _offers(manager or plugin_manager(), "proxhist_embedders")
    return [offer.name for offer in offers if offer.error is None]


def list_stores(manager: pluggy.PluginManager | None = None) -> list[str]:
    """The names of the installed stores."""
    offers = _offers(manager or plugin_manager(), "proxhist_stores")
    return [offer.name for offer in offers if offer.error is None]


def find_store(target: object, manager: pluggy.PluginManager | None = None) -> StoreOpener:
    """The store that accepts this folder, URL or client."""
    offers = _offers(manager or plugin_manager(), "proxhist_stores")
    willing = [offer for offer in offers if offer.value and offer.value.accepts(target)]
    if len(willing) == 1:
        return willing[0].value
    # Only the scheme is shown, since a URL may hold a password.
    shown = f"{target.partition('://')[0]}://" if isinstance(target, str) else type(target).__name__
    if willing:
        raise PluginError(f"the plugins {', '.join(o.plugin for o in willing)} all claim {shown}")
    raise PluginError(f"no store opens {shown}; {_what_there_is(offers)}")


def _named(kind: str, name: str, manager: pluggy.PluginManager | None) -> Any:
    offers = _offers(manager or plugin_manager(), f"proxhist_{kind}s")
    named = [offer for offer in offers if offer.name == name]
    for offer in named:
        if offer.value is not None and offer.error is None:
            return offer.value
    if named:
        raise PluginError(f"the {kind} {name!r} cannot be used: {named[0].error}")
    raise PluginError(f"there is no {kind} {name!r}; {_what_there_is(offers)}")


def _offers(manager: pluggy.PluginManager, hook: str) -> list[_Offer]:
    by_name = defaultdict(list)
    failures = [
        _Offer(name.partition("@")[0], name, error=plugin.error)
        for name, plugin in manager.list_name_plugin()
        if isinstance(plugin, _Broken)
    ]

    def call(left_out: list[Any]) -> list[Any]:
        results = manager.subset_hook_caller(hook, [each.plugin for each in left_out])()
        return [_checked(value, hook) for result in results for value in result or ()]

    # Each plugin is first called alone, which shows whose a value is, and who is broken.
    implementations = getattr(manager.hook, hook).get_hookimpls()
    plain = [each for each in implementations if not (each.wrapper or each.hookwrapper)]
    wrappers = [each for each in implementations if each not in plain]
    owners, broken = defaultdict(list), list[Any]()
    for each in [*plain, *wrappers]:
        left_out = broken if each in wrappers else plain
        others = [other for other in [*left_out, *wrappers] if other is not each]
        try:
            for value in call(others):
                if each in plain or value.name not in owners:
                    owners[value.name].append(each.plugin_name)
        except (Exception, SystemExit) as error:
            name = each.plugin_name
            failures.append(_Offer(name.partition("@")[0], name, error=_one_line(error)))
            broken.append(each)
    for value in reversed(call(broken)):
        plugin = owners[value.name].pop(0) if owners[value.name] else "a wrapper"
        by_name[value.name].append((plugin, value))
    offers = []
    for name, claims in sorted(by_name.items()):
        rivals = " and ".join(plugin for plugin, _ in claims)
        clash = f"the plugins {rivals} claim one name; uninstall one" if len(claims) > 1 else None
        offers += [_Offer(name, plugin, value, clash) for plugin, value in claims]
    return offers + failures


def _checked(value: Any, hook: str) -> Any:
    for attribute in _NEEDS[hook]:
        if not hasattr(value, attribute):
            raise TypeError(f"{hook} returned {value!r}, which has no {attribute}")
    return value


def _plugin_name(entry: Any) -> str:
    """Two packages may give their entry points one name, which pluggy does not allow."""
    return f"{entry.name}@{entry.dist.name}"


def _what_there_is(offers: list[_Offer]) -> str:
    usable = ", ".join(offer.name for offer in offers if offer.error is None)
    return f"installed: {usable}" + "".join(f"; {o.name}: {o.error}" for o in offers if o.error)


def _one_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())

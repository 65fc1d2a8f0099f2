"""From a URL or a client to a store."""

import dataclasses
import importlib
from pathlib import Path
from typing import Any
from urllib.parse import quote

from proxhist_adapters.hosts import Host
from proxhist_adapters.hosts.address import parse_address
from proxhist_adapters.hosts.failures import FailureReporter
from proxhist_adapters.hosts.store import HostStore
from proxhist_plugin import CollectionError, MissingExtraError, UsageError

DEFAULT_COLLECTION = "proxhist"


def open_store(
    host: Host, target: Any, collection: str | None, *, create: bool, read_only: bool
) -> HostStore:
    try:
        adapter = importlib.import_module(f"{__package__}.{host.name}")
    except ImportError as error:
        raise MissingExtraError(host.title, host.name) from error
    if not isinstance(target, str):
        name = _collection_name(collection, None)
        reporter = FailureReporter(host.title, _location(f"your {type(target).__name__}", name), [])
        return HostStore(reporter.run(lambda: adapter.adopt(target)), name, reporter, read_only)

    address = parse_address(target)
    options = dict(address.options)
    name = _collection_name(collection, options.pop("collection", None))
    address = dataclasses.replace(address, options=options)
    reporter = FailureReporter(host.title, _location(str(address), name), address.secrets)
    if adapter.FOLDER_HOLDS and address.folder:
        address.only_options()
        reporter.run(
            lambda: _check_folder(address.folder, adapter.FOLDER_HOLDS, create, reporter.location)
        )
    return HostStore(reporter.run(lambda: adapter.connect(address)), name, reporter, read_only)


def _collection_name(argument: str | None, option: str | None) -> str:
    if None not in (argument, option) and argument != option:
        raise UsageError(f"the URL names the collection {option!r}, and the call {argument!r}")
    name = next(name for name in (argument, option, DEFAULT_COLLECTION) if name is not None)
    if not isinstance(name, str) or not name:
        raise UsageError(f"a collection's name is text, and not empty: {name!r}")
    return name


def _location(place: str, collection: str) -> str:
    if collection == DEFAULT_COLLECTION:
        return place
    return f"{place}?collection={quote(collection, errors='surrogatepass')}"


def _check_folder(folder: Any, pattern: str, create: bool, location: str) -> None:
    """Every embedded host makes its files when it connects, so look before that."""
    if create:
        Path(folder).mkdir(parents=True, exist_ok=True)
    elif not any(Path(folder).glob(pattern)):
        raise CollectionError(f"there is no collection at {location}")

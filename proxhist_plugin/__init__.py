"""Feature extractors for image search by color composition, and the hooks that plug them in."""

from proxhist_plugin.descriptor import Descriptor
from proxhist_plugin.errors import (
    AddError,
    CapabilityError,
    CollectionError,
    DescriptorError,
    ImageError,
    MissingExtraError,
    PluginError,
    ProxhistError,
    UsageError,
)
from proxhist_plugin.extractor import Extractor
from proxhist_plugin.hookspecs import hookimpl
from proxhist_plugin.penalties import Penalties
from proxhist_plugin.registry import get_extractor, list_extractors, list_stores, plugin_manager

__all__ = [
    "AddError",
    "CapabilityError",
    "CollectionError",
    "Descriptor",
    "DescriptorError",
    "Extractor",
    "ImageError",
    "MissingExtraError",
    "Penalties",
    "PluginError",
    "ProxhistError",
    "UsageError",
    "get_extractor",
    "hookimpl",
    "list_extractors",
    "list_stores",
    "plugin_manager",
]

"""Feature extractors for image search by color composition, and the hooks that plug them in."""

from proxhist_plugin.descriptor import Descriptor
from proxhist_plugin.embedder import Embedder
from proxhist_plugin.errors import (
    AddError,
    CapabilityError,
    CollectionError,
    DamagedRowWarning,
    DescriptorError,
    ImageError,
    MissingExtraError,
    PluginError,
    ProxhistError,
    ProxhistWarning,
    UsageError,
)
from proxhist_plugin.extractor import Extractor
from proxhist_plugin.hookspecs import hookimpl
from proxhist_plugin.penalties import Penalties
from proxhist_plugin.registry import (
    get_embedder,
    get_extractor,
    list_embedders,
    list_extractors,
    list_stores,
    plugin_manager,
)

__all__ = [
    "AddError",
    "CapabilityError",
    "CollectionError",
    "DamagedRowWarning",
    "Descriptor",
    "DescriptorError",
    "Embedder",
    "Extractor",
    "ImageError",
    "MissingExtraError",
    "Penalties",
    "PluginError",
    "ProxhistError",
    "ProxhistWarning",
    "UsageError",
    "get_embedder",
    "get_extractor",
    "hookimpl",
    "list_embedders",
    "list_extractors",
    "list_stores",
    "plugin_manager",
]

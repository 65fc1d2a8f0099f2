"""Every error that proxhist raises on purpose. Each message is one line that names the cause."""

from collections.abc import Mapping


class ProxhistError(Exception):
    """The base of all of them."""


class UsageError(ProxhistError, ValueError):
    """A call that cannot be right, whatever the data: a bad setting, query, filter or id."""


class ImageError(ProxhistError):
    """A picture that cannot be read."""

    def __init__(self, source: str, reason: str) -> None:
        super().__init__(source, reason)
        self.source = source
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"


class DescriptorError(ProxhistError, ValueError):
    """Descriptor bytes that are damaged, or that another extractor or format made."""


class CapabilityError(ProxhistError):
    """The extractor cannot do what was asked of it."""


class PluginError(ProxhistError):
    """A plugin is unknown or broken, or two claim one name."""


class MissingExtraError(ProxhistError, ImportError):
    """An optional library is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)
        self.feature = feature
        self.extra = extra

    def __str__(self) -> str:
        return (
            f"{self.feature} needs the '{self.extra}' extra: "
            f'run pip install ".[{self.extra}]" in your clone of proxhist'
        )


class CollectionError(ProxhistError):
    """A collection is missing, damaged, busy, unreachable or of another kind."""


class ProxhistWarning(UserWarning):
    """A result is right for the rows that could be used, and some could not."""


class DamagedRowWarning(ProxhistWarning):
    """A stored descriptor is damaged. Indexing its file again mends it."""


class AddError(ProxhistError):
    """Some pictures of a batch could not be read. All the others were stored."""

    def __init__(self, failed: Mapping[str, ImageError]) -> None:
        super().__init__(failed)
        self.failed = failed

    def __str__(self) -> str:
        named = [f"{id_!r} ({error.reason})" for id_, error in list(self.failed.items())[:5]]
        more = ", ..." if len(self.failed) > len(named) else ""
        return f"{len(self.failed)} not added, the rest are stored: {', '.join(named)}{more}"

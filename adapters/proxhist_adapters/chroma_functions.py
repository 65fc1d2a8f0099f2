"""Chroma's own idioms. Importing this registers an embedding function for each extractor."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import urlencode

from proxhist_adapters.common.summaries import describe, summarize
from proxhist_index.lookup import quick_extractor
from proxhist_plugin import Extractor, MissingExtraError, list_extractors
from proxhist_plugin.registry import DEFAULT_EXTRACTOR

try:
    from chromadb import EmbeddingFunction
    from chromadb.utils.embedding_functions import register_embedding_function
except ImportError as error:
    raise MissingExtraError("Chroma", "chroma") from error


def embedding_function(
    extractor: str = DEFAULT_EXTRACTOR, settings: Mapping[str, Any] | None = None
) -> Any:
    """A registered function that gives the summaries of `images`, or of paths.

    Chroma compares only the name of a function with the one that a collection was made with. So
    the name holds all that shapes a summary, and Chroma itself refuses to mix two kinds.
    """
    fex = quick_extractor(extractor, settings)
    chosen = fex.setting_values().items() - quick_extractor(extractor).setting_values().items()
    name = f"proxhist/{fex.name}/{fex.summary_version}?{urlencode(sorted(chosen))}".rstrip("?")
    kind = type("ProxhistEmbeddings", (_Summaries,), {"fex": fex, "full_name": name})
    return register_embedding_function(kind)()


def load_paths(uris: Sequence[str | None]) -> list[str | None]:
    """The `data_loader` for `uris`. It leaves the reading to proxhist.

    Chroma's `ImageLoader` gives a palette PNG's indexes for its colors, and CMYK for RGBA.
    """
    return list(uris)


class _Summaries(EmbeddingFunction):  # type: ignore[type-arg]
    fex: ClassVar[Extractor]
    full_name: ClassVar[str]

    def __init__(self) -> None:
        pass

    def __call__(self, input: Any) -> Any:
        return list(summarize(self.fex, describe(self.fex, input)))

    @classmethod
    def name(cls) -> str:
        return cls.full_name

    @classmethod
    def build_from_config(cls, config: dict[str, Any]) -> "_Summaries":
        return cls()

    def get_config(self) -> dict[str, Any]:
        return {"extractor": self.fex.name, "settings": self.fex.setting_values()}

    def default_space(self) -> Any:
        return "cosine"


for _installed in list_extractors():
    if _installed.error is None:
        embedding_function(_installed.name)

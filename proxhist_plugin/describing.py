"""From pictures to all that a row keeps of them, with one decode each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import TYPE_CHECKING, Any

from PIL import Image

from proxhist_plugin.descriptor import Descriptor
from proxhist_plugin.embedder import Embedder, embedding_bytes
from proxhist_plugin.errors import ImageError, PluginError, UsageError
from proxhist_plugin.filters import Metadata
from proxhist_plugin.loading import Box, ChannelOrder, Source, decode

if TYPE_CHECKING:
    from proxhist_plugin.extractor import Extractor


@dataclass(frozen=True, slots=True)
class Description:
    """What was learned from one picture."""

    descriptor: Descriptor
    facts: Metadata = field(default_factory=dict)
    embedding: bytes | None = None


class Describer:
    """Call it with a list of pictures, best `batch_size` of them, from any number of threads."""

    def __init__(self, fex: "Extractor", embedder: Embedder | None = None) -> None:
        self.fex, self.embedder = fex, embedder
        self.batch_size = max(fex.batch_size, embedder.batch_size if embedder else 1)
        fex.ensure_set_up()
        if embedder:
            embedder.ensure_set_up()

    def __call__(
        self,
        sources: Sequence[Source],
        channel_order: ChannelOrder = "rgb",
        box: Box | None = None,
    ) -> list[Description | ImageError]:
        """For each picture its description, or why it cannot be read."""
        side, failures = self.fex.side, {}
        pictures, sizes, facts, images = [], [], [], []
        for number, source in enumerate(sources):
            try:
                # Below twice the side, a reduced JPEG would differ visibly from its full decode.
                decoded = decode(source, 2 * side, channel_order=channel_order, box=box)
                pictures.append(decoded.picture(side))
            except ImageError as error:
                failures[number] = error.with_traceback(None)  # or it would keep the pixels
                continue
            sizes.append(decoded.size)
            facts.append(decoded.facts)
            if self.embedder:
                images.append(_on_white(decoded.image(self.embedder.side)))
        described = map(Description, self._measure(pictures, sizes), facts, self._embed(images))
        return [failures.get(number) or next(described) for number in range(len(sources))]

    def one(
        self, source: Source, channel_order: ChannelOrder = "rgb", box: Box | None = None
    ) -> Description:
        """One picture's description. Raises its `ImageError`."""
        (result,) = self([source], channel_order, box)
        if isinstance(result, ImageError):
            raise result
        return result

    def _measure(self, pictures: list[Any], sizes: list[tuple[int, int]]) -> Iterator[Descriptor]:
        for start in range(0, len(pictures), self.fex.batch_size):
            part = slice(start, start + self.fex.batch_size)
            measured = self.fex.measure_many(pictures[part], sizes[part])
            if len(measured) != len(pictures[part]):
                raise PluginError(f"{self.fex.name} must measure each picture of a batch once")
            yield from (self.fex.pack(measured[n : n + 1]) for n in range(len(measured)))

    def _embed(self, images: list[Image.Image]) -> Iterable[bytes | None]:
        if not (self.embedder and images):
            return repeat(None)
        try:
            vectors = [embedding_bytes(vector) for vector in self.embedder.embed(images)]
        except UsageError as error:
            raise PluginError(f"{self.embedder.name} gave a bad vector: {error}") from None
        if len(vectors) != len(images):
            raise PluginError(f"{self.embedder.name} must give one vector for each picture")
        return vectors


def _on_white(image: Image.Image) -> Image.Image:
    """As a page shows a transparent picture."""
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat

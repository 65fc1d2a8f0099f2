"""The extractor seam: what a feature extractor (FeX) provides, and what it gets for free.

A picture passes through four forms:

    picture --measure--> descriptor --prepare--> record --summarize--> summary

The descriptor is stored for ever. The record, ready to score, and the summary, which a vector
index shortlists by, can be made again from it.
"""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, Protocol, overload, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.composition import Compositions
from proxhist_plugin.describing import Describer
from proxhist_plugin.descriptor import Descriptor
from proxhist_plugin.errors import CapabilityError, DescriptorError, ImageError, UsageError
from proxhist_plugin.loading import Box, ChannelOrder, Picture, Source
from proxhist_plugin.penalties import Penalties, Weights, resolve_weights
from proxhist_plugin.settings import HasSettings, is_earlier_form, measuring_values
from proxhist_plugin.support.set_up import SetsUp
from proxhist_plugin.support.threads import in_batches, map_in_order

Measurements = NDArray[np.void]  # (n,) elements of an extractor's `layout`
Records = NDArray[np.uint8]  # (n, record_size), C-contiguous; one record is (record_size,)
Floats = NDArray[np.float32]


@runtime_checkable
class HasPenalties(Protocol):
    """The capability "penalties": a distance is the sum of three, which a query can weigh."""

    @property
    def default_weights(self) -> tuple[float, float, float]: ...

    def score_penalties(self, query: Records, records: Records, weights: Floats) -> Floats:
        """(n, 3) weighted penalties. With `default_weights`, `.sum(axis=1)` equals `score`."""


@runtime_checkable
class HasColors(Protocol):
    """The capability "colors": search by color and arrangement, palettes and duplicates."""

    def compositions(self, measurements: Measurements) -> Compositions: ...


@runtime_checkable
class HasMatches(Protocol):
    """The capability "matches": which colors of two pictures match."""

    def match_colors(self, a: Descriptor, b: Descriptor) -> tuple[Floats, Floats, Floats]:
        """For `a`, then `b`, rows of sRGB (0 to 255) and weight; then each pair's match, 0 to 1."""


CAPABILITIES = {"penalties": "score_penalties", "colors": "compositions", "matches": "match_colors"}


@runtime_checkable
class Extractor(HasSettings, SetsUp, Protocol):
    """Subclass this, set the class attributes and write the four abstract methods.

    An instance holds its settings and what `set_up` loads, so it is thread-safe and picklable.
    """

    format_version: ClassVar[int] = 1  # of `layout` and its meaning; see `upgrades`
    summary_version: ClassVar[str] = "1"  # change it whenever `prepare` or `summarize` changes
    summary_length: ClassVar[int]
    shortlist_floor: ClassVar[int] = 200  # how many candidates it takes to hold the exact top 10
    batch_size: ClassVar[int] = 1  # how many pictures `measure_many` gets at most

    @property
    def side(self) -> int:
        """The working size: `measure` gets pictures squeezed to this square."""
        return 128

    @property
    @abstractmethod
    def layout(self) -> np.dtype[np.void]:
        """The structured, little-endian dtype of one picture's measurements."""

    @abstractmethod
    def measure(self, picture: Picture) -> Measurements:
        """An array that holds one element of `layout`."""

    def measure_many(
        self, pictures: Sequence[Picture], sizes: Sequence[tuple[int, int]]
    ) -> Measurements:
        """An element of `layout` for each picture. `sizes` are their true widths and heights."""
        measured = [self.measure(picture) for picture in pictures]
        return measured[0] if len(measured) == 1 else np.concatenate(measured)

    def upgrades(self) -> Mapping[int, Callable[[bytes], bytes]]:
        """By earlier format version, a function from its payload to that of the next version."""
        return {}

    def prepare(self, measurements: Measurements) -> Records:
        """One ready-to-score record for each element. By default, its own bytes."""
        return measurements.view(np.uint8).reshape(len(measurements), self.layout.itemsize)

    @abstractmethod
    def summarize(self, records: Records) -> Floats:
        """(n, summary_length) unit vectors, whose inner product is high where `score` is low."""

    @abstractmethod
    def score(self, query: Records, records: Records) -> Floats:
        """The distances from one record to n records; 0 is identical."""

    def is_sound(self, measurements: Measurements) -> bool:
        """Whether stored measurements are safe to `prepare`. By default: every float is finite."""
        floats = (name for name in self.layout.names or () if self.layout[name].base.kind == "f")
        return all(np.isfinite(measurements[name]).all() for name in floats)

    @classmethod
    def capabilities(cls) -> tuple[str, ...]:
        return tuple(name for name, method in CAPABILITIES.items() if hasattr(cls, method))

    def require(self, capability: str) -> Any:
        """This extractor, or a `CapabilityError` if it lacks the capability."""
        if not hasattr(self, CAPABILITIES[capability]):
            raise CapabilityError(
                f"the extractor {self.name} lacks the capability {capability!r}; "
                "`proxhist plugins` lists the extractors that have it"
            )
        return self

    def extract(
        self, image: Source, *, channel_order: ChannelOrder = "rgb", box: Box | None = None
    ) -> Descriptor:
        """Describe a path, bytes, file object, PIL image or array, or the part of it in `box`."""
        return Describer(self).one(image, channel_order, box).descriptor

    @overload
    def extract_many(
        self,
        images: Iterable[Source],
        *,
        workers: int | None = None,
        channel_order: ChannelOrder = "rgb",
        errors: Literal["raise"] = "raise",
    ) -> Iterator[Descriptor]: ...

    @overload
    def extract_many(
        self,
        images: Iterable[Source],
        *,
        workers: int | None = None,
        channel_order: ChannelOrder = "rgb",
        errors: Literal["return"],
    ) -> Iterator[Descriptor | ImageError]: ...

    def extract_many(
        self,
        images: Iterable[Source],
        *,
        workers: int | None = None,
        channel_order: ChannelOrder = "rgb",
        errors: Literal["raise", "return"] = "raise",
    ) -> Iterator[Descriptor | ImageError]:
        """Lazily, in order and on all cores, exactly one result for each input.

        A bad input raises its `ImageError` when its turn comes or, with `errors="return"`, yields
        the error in its place.
        """
        if errors not in ("raise", "return"):
            raise UsageError(f"errors must be 'raise' or 'return', not {errors!r}")
        if isinstance(images, str | bytes | os.PathLike):
            raise UsageError("extract_many takes a list of pictures; for one, call extract")

        describe = Describer(self)

        def attempt(batch: list[tuple[int, Source]]) -> list[Descriptor | ImageError]:
            results = describe([image for _, image in batch], channel_order)
            return [
                _numbered(result, *given) if isinstance(result, ImageError) else result.descriptor
                for given, result in zip(batch, results, strict=True)
            ]

        def checked(result: Descriptor | ImageError) -> Descriptor | ImageError:
            if errors == "raise" and isinstance(result, ImageError):
                raise result
            return result

        batches = map_in_order(attempt, in_batches(enumerate(images), self.batch_size), workers)
        return (checked(result) for batch in batches for result in batch)

    def distance(self, a: Descriptor, b: Descriptor, weights: Weights | None = None) -> float:
        """0 is identical. `weights` replace the default mix of the three penalties."""
        if weights is not None:
            return float(np.array([*self.penalties(a, b, weights).values()], np.float32).sum())
        records = self.records([a, b])
        return float(self.score(records[0], records[1:])[0])

    def penalties(self, a: Descriptor, b: Descriptor, weights: Weights | None = None) -> Penalties:
        """The three parts of `distance`."""
        trio: HasPenalties = self.require("penalties")
        records = self.records([a, b])
        mix = resolve_weights(weights, trio.default_weights)
        return Penalties(*trio.score_penalties(records[0], records[1:], mix)[0].tolist())

    def summary(self, descriptor: Descriptor) -> Floats:
        """A float32 vector of `summary_length` and unit norm, for any vector index."""
        return self.summarize(self.records([descriptor]))[0]

    def records(self, descriptors: Sequence[Descriptor]) -> Records:
        """Ready-to-score records, for `score` and `summarize`."""
        return self.prepare(self.unpack(descriptors))

    def to_bytes(self, descriptor: Descriptor) -> bytes:
        return descriptor.to_bytes()

    def from_bytes(self, data: bytes) -> Descriptor:
        """Read what `to_bytes` wrote, or raise `DescriptorError`."""
        descriptor = Descriptor.from_bytes(data)
        self.unpack([descriptor])
        return descriptor

    def pack(self, measurements: Measurements) -> Descriptor:
        """The descriptor of one element of `layout`."""
        settings = tuple(measuring_values(self.settings).values())
        return Descriptor(self.name, self.format_version, settings, measurements.tobytes())

    def unpack(self, descriptors: Sequence[Descriptor]) -> Measurements:
        """The measurements of descriptors of this extractor, brought up to today's `layout`."""
        self.ensure_set_up()
        settings = tuple(measuring_values(self.settings).values())
        own = (self.name, self.format_version, settings, self.layout.itemsize)
        payloads = []
        for d in descriptors:
            if not isinstance(d, Descriptor):
                raise UsageError(f"expected a descriptor, not {type(d).__name__}: call extract")
            is_current = (d.extractor, d.version, d.settings, len(d.payload)) == own
            payloads.append(d.payload if is_current else self._upgraded_payload(d))
        measurements = np.frombuffer(bytearray().join(payloads), self.layout)
        if not self.is_sound(measurements):
            raise DescriptorError("damaged descriptor: it holds values that no picture gives")
        return measurements

    def why_unreadable(self, extractor: str, version: int) -> str | None:
        """Why descriptors of that extractor and format are of no use to this one, if they are."""
        if extractor != self.name:
            return f"made by the extractor {extractor!r}, not by {self.name!r}"
        if version > self.format_version:
            return (
                f"of format version {version}, and this {self.name} reads up to "
                f"{self.format_version}: upgrade its package"
            )
        if version < 0 or not self.upgrades().keys() >= {*range(version, self.format_version)}:
            return (
                f"of format version {version}, and this {self.name} declares no upgrade from that "
                f"to {self.format_version}: index the pictures into a new collection"
            )
        return None

    def _upgraded_payload(self, d: Descriptor) -> bytes:
        if reason := self.why_unreadable(d.extractor, d.version):
            raise DescriptorError(f"the descriptor is {reason}")
        if not is_earlier_form(d.settings, self.settings):
            ours = measuring_values(self.settings)
            theirs = dict(zip(ours, d.settings, strict=False))
            raise DescriptorError(
                f"the descriptor was made with the settings {theirs}, not with {ours}"
            )
        payload, upgrades = d.payload, self.upgrades()
        try:
            for version in range(d.version, self.format_version):
                payload = upgrades[version](payload)
        except ValueError:  # what numpy raises for a payload of another size
            payload = b""
        if len(payload) != self.layout.itemsize:
            raise DescriptorError(
                f"damaged descriptor: {len(d.payload)} bytes is not the size of its measurements"
            )
        return payload


def _numbered(error: ImageError, number: int, image: Source) -> ImageError:
    """Only a path tells the caller which input was at fault."""
    named = isinstance(image, str | os.PathLike)
    return ImageError(error.source if named else f"input {number} ({error.source})", error.reason)

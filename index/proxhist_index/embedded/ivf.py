"""The FAISS index of one space: inverted lists of 4-bit codes, and the file that holds them."""

import functools
import math
import mmap
import secrets
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np
from faiss.contrib.inspect_tools import get_invlist
from numpy.typing import NDArray

from proxhist_index.embedded.kernels import code_products, walk_lists
from proxhist_index.embedded.ledger import Ledger, Slots
from proxhist_index.embedded.selection import Selection
from proxhist_plugin.compiled import frozen
from proxhist_plugin.extractor import Floats

_TRAILER = struct.Struct("<qqq")  # slots covered, the last one's key, rows when trained
_CHECKSUM_BLOCK = 4096
_SAMPLES_A_LIST = 40
_ADD_CHUNK = 16384
_LEAST_SCAN = 8192  # rows; looking at fewer saves no time worth having
_NEARLY = 1.9  # a list is scanned if it is within this many times the nearest list's distance
_UNLIKE_ALL = 0.85  # 1 less the cosine with the nearest list, as for colors that lie apart
_DENSE = 1 / 6  # a filter that keeps this share can be applied to what FAISS returns

Decode = Callable[[Slots], Floats]


class Ivf:
    """Holds the rows that were alive in the first `covered` slots. Never changed once built."""

    def __init__(self, index: Any, covered: int, last_key: int, trained_on: int) -> None:
        self.covered, self.last_key, self.trained_on = covered, last_key, trained_on
        self._index = index
        lists: Any = faiss.downcast_index(index.index)
        self._lists, lists.nprobe = lists, lists.nlist
        self._rows = index.ntotal
        rotation: Any = faiss.downcast_VectorTransform(index.chain.at(0))
        self._rotation = faiss.vector_to_array(rotation.A).reshape(index.d, index.d)
        means = lists.quantizer.reconstruct_n(0, lists.nlist)
        self._lengths = np.maximum(np.linalg.norm(means, axis=1), np.float32(1e-30))
        directions = means / self._lengths[:, None]
        # Every query reads them all, so they are kept at 8 bits.
        self._step = np.abs(directions).max(initial=1e-30) / np.float32(127)
        self._directions = frozen(np.rint(directions / self._step).astype(np.int8))

    @classmethod
    def train(cls, ledger: Ledger, decode: Decode) -> Self:
        """An empty index, with as many lists as suit the ledger's rows."""
        lists = max(1, min(round(2 * math.sqrt(ledger.count)), ledger.count // _SAMPLES_A_LIST))
        alive = np.flatnonzero(ledger.alive)
        chosen = np.random.default_rng(0).permutation(alive)[: lists * _SAMPLES_A_LIST]
        sample = decode(chosen)
        dimension = sample.shape[1]
        # A rotation spreads the variance evenly over the codes, each of which has two dimensions.
        description = f"RR{dimension},IVF{lists},PQ{dimension // 2}x4fsr"
        with one_thread():
            index = faiss.index_factory(dimension, description, faiss.METRIC_INNER_PRODUCT)
            with _by_distance(index) as inner:
                inner.cp.spherical, inner.cp.niter = False, 8
                inner.cp.min_points_per_centroid = inner.pq.cp.min_points_per_centroid = 1
                inner.pq.cp.niter, inner.pq.cp.max_points_per_centroid = 8, 64
                index.train(sample)
        return cls(index, 0, 0, ledger.count)

    def extended(self, ledger: Ledger, decode: Decode) -> Self:
        """A copy that covers the whole ledger."""
        fresh = self.covered + np.flatnonzero(ledger.alive[self.covered :])
        with one_thread():
            index = faiss.deserialize_index(faiss.serialize_index(self._index))
            with _by_distance(index):
                for start in range(0, len(fresh), _ADD_CHUNK):
                    slots = fresh[start : start + _ADD_CHUNK]
                    index.add_with_ids(decode(slots), slots)
        return type(self)(index, len(ledger), int(ledger.keys[-1]) & ~1, self.trained_on)

    def suits(self, ledger: Ledger) -> bool:
        """Rows of a kind that training never saw crowd a few lists, and their codes are poor."""
        growth = ledger.count / self.trained_on
        return growth < 1.25 or (growth < 2 and self._lists.invlists.imbalance_factor() < 2)

    def belongs_to(self, ledger: Ledger) -> bool:
        """Whether this index was made from the ledger's own rows.

        Keys are partly random, so a copy that was changed apart has another key in the last slot.
        """
        return self.covered <= len(ledger) and ledger.keys[self.covered - 1] & ~1 == self.last_key

    def candidates(self, query: Floats, size: int, selection: Selection) -> tuple[Slots, int]:
        """Covered slots of the selection, at least `size` if there are, that hold the nearest.

        The second value says how many of them, from the start, are sure to be among those.
        """
        mask, share = selection.mask, selection.count / len(selection.mask)
        if share >= _DENSE:
            spare = size // 4 + 150  # FAISS's codes are coarse, and the caller's vectors are not
            slots = self._search(query, int((size + spare) / share), self._probes(size / share))
            slots = slots[(slots >= 0) & (slots < len(mask))]
            slots = slots[mask[slots]]
            if len(slots) >= size + spare // 2:
                return slots, size // 2
        wanted = max(2 * self._probes(size) * self._rows // len(self._directions), 4 * size)
        if selection.count <= wanted:
            return np.flatnonzero(mask[: self.covered]), 0
        return self._walk(query, wanted, selection), 0

    def save(self, path: Path, content: str) -> None:
        """A FAISS file with a trailer. It appears whole or not at all."""
        body = faiss.serialize_index(self._index)
        trailer = _TRAILER.pack(self.covered, self.last_key, self.trained_on)
        partial = path.with_suffix(f".{secrets.token_hex(4)}.partial")
        try:
            with partial.open("wb") as file:
                file.writelines([body.data, trailer, _checksum(body, trailer, content)])
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: Path, content: str) -> Self | None:
        """None unless the file is as it was saved: FAISS itself would believe anything."""
        try:
            with path.open("rb") as file:
                memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (OSError, ValueError):  # missing, unreadable or empty
            return None
        body = np.frombuffer(memory, np.uint8)[: -_TRAILER.size - 4]
        trailer = memory[-_TRAILER.size - 4 : -4]
        if not len(body) or memory[-4:] != _checksum(body, trailer, content):
            return None
        try:
            index = faiss.read_index(faiss.PyCallbackIOReader(memory.read))  # type: ignore[attr-defined]
        except RuntimeError:  # written by a later FAISS
            return None
        return cls(index, *_TRAILER.unpack(trailer))

    def _probes(self, size: float) -> int:
        """How many lists to scan at least, for a shortlist of `size`."""
        lists = len(self._directions)
        return math.ceil(max(lists**0.25 * size**0.5 / 5, _LEAST_SCAN * lists / self._rows))

    def _compare(self, query: Floats) -> tuple[Floats, Floats, Floats]:
        """The rotated query; its product with each list's direction; and 1 less their cosine."""
        rotated = np.vecdot(self._rotation, query)  # `@` would wake the threads of BLAS
        products = np.empty(len(self._directions), np.float32)
        code_products(self._directions, rotated * self._step, products)
        return rotated, products, 1 - products / max(math.sqrt(query @ query), 1e-30)

    def _search(self, query: Floats, count: int, probes: int) -> Slots:
        """A query unlike any row has many lists nearly as near as the nearest, and needs them."""
        rotated, products, gaps = self._compare(query)
        near = int(np.count_nonzero(gaps <= _NEARLY * gaps.min()))
        probes = min(max(probes, min(near, 16 * probes, len(gaps) // 5)), len(gaps))
        if gaps.min() > _UNLIKE_ALL:  # it asks for a rare trait, which can be in any list
            probes = len(gaps)
        lists = np.argpartition(gaps, probes - 1)[:probes]
        lists = lists[np.argsort(gaps[lists])]
        # FAISS takes `nprobe` lists, a setting that all threads share, and passes over any -1.
        asked, offsets = np.full((1, len(gaps)), -1), np.zeros((1, len(gaps)), np.float32)
        asked[0, :probes], offsets[0, :probes] = lists, products[lists] * self._lengths[lists]
        with one_thread():
            return self._lists.search_preassigned(rotated[None], count, asked, offsets)[1][0]

    def _walk(self, query: Floats, wanted: int, selection: Selection) -> Slots:
        """The selection's slots in the nearest lists, however far it takes to find enough."""
        order, (members, starts) = np.argsort(self._compare(query)[2]), self._members
        out = np.empty(wanted + np.diff(starts).max() + 1, np.int64)
        return out[: walk_lists(members, starts, order, selection.mask, wanted, out)]

    @functools.cached_property
    def _members(self) -> tuple[NDArray[np.int32], Slots]:
        """The slots of all lists end to end, and where each list starts."""
        parts = [get_invlist(self._lists.invlists, n)[0] for n in range(self._lists.nlist)]
        return np.concatenate(parts, dtype=np.int32), np.cumsum([0, *map(len, parts)])


@contextmanager
def one_thread() -> Iterator[None]:
    """OpenMP's threads do not survive a fork. The setting is the calling thread's own."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


@contextmanager
def _by_distance(index: Any) -> Iterator[Any]:
    """Rows join the list whose mean is nearest, though their codes are scored by inner product."""
    lists: Any = faiss.downcast_index(index.index)
    lists.quantizer.metric_type = faiss.METRIC_L2
    yield lists
    lists.quantizer.metric_type = faiss.METRIC_INNER_PRODUCT


def _checksum(body: NDArray[np.uint8], trailer: bytes, content: str) -> bytes:
    """A CRC of the sums of blocks, which is several times quicker than a CRC of the bytes."""
    whole = len(body) - len(body) % _CHECKSUM_BLOCK
    sums = body[:whole].view("<u8").reshape(-1, _CHECKSUM_BLOCK // 8).sum(axis=1)
    rest = body[whole:].tobytes() + trailer + content.encode()
    return zlib.crc32(sums.astype("<u8").tobytes() + rest).to_bytes(4, "little")

"""One checkout's collection on a host. hosts.py runs this file under the earlier checkout too.

As a program, it reads a method of `Side` and its arguments from each line, and prints the result.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from proxhist_index import Collection
from proxhist_plugin import get_extractor
from proxhist_plugin.color import ColorQuery
from proxhist_plugin.registry import find_store
from variants import Variants

NAMES = ["red", "teal", "olive", "pink", "brown", "navy", "yellow", "purple", "orange", "green"]


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def metadata_of(number: int) -> dict[str, object]:
    return {
        "shop": f"shop {number % 10}",
        "lot": number % 1000,
        "price": number * 7919 % 10007 / 100,
    }


def drop(url: str, name: str) -> None:
    store = find_store(url).open(url, collection=name, create=True, read_only=False)
    with closing(store):
        if store.header():
            store.database.drop(name)


class Side:
    def __init__(self, data: str, work: str) -> None:
        warnings.filterwarnings("ignore", "Local mode is not recommended")
        self.variants = Variants.of(get_extractor(), Path(data), Path(work))
        self.queries = {
            "example": [self.variants.fex.extract(path) for path in self.variants.queries],
            "a color's name": [ColorQuery(name) for name in NAMES],
            "a hex color": [ColorQuery(f"#{n * 0x9E3779 % 2**24:06x}") for n in range(1, 21)],
            "two colors": [
                ColorQuery([NAMES[n % 10], NAMES[(n + 1 + n // 10) % 10]]) for n in range(20)
            ],
        }

    def rows(self, count: int) -> tuple[list[bytes], list[str], list[dict[str, object]]]:
        """What `add` takes."""
        self.variants.make(count)
        numbers = range(count)
        stored = [descriptor.to_bytes() for descriptor in self.variants.descriptors(numbers)]
        ids = [f"/srv/pictures/{self.variants.theme(n)}/{n:07}.jpg" for n in numbers]
        return stored, ids, list(map(metadata_of, numbers))

    def open(self, url: str, name: str, count: int) -> None:
        """Load the rows, unless an earlier run has."""
        self.photos = Collection.open(url, collection=name)
        if self.photos.count() != count:
            self.photos.add(*self.rows(count))

    def search(self, kind: str, number: int) -> float:
        return seconds(lambda: self.photos.search(self.queries[kind][number]))

    def load(self, url: str, name: str, count: int) -> float:
        """Seconds to add rows to a new collection. Closing it counts."""
        drop(url, name)
        rows, photos = self.rows(count), Collection.open(url, collection=name)
        return seconds(lambda: (photos.add(*rows), photos.close()))

    def close(self) -> None:
        self.photos.close()


if __name__ == "__main__":
    side = Side(*sys.argv[1:])
    for method, *arguments in map(json.loads, sys.stdin):
        print(json.dumps(getattr(side, method)(*arguments)), flush=True)

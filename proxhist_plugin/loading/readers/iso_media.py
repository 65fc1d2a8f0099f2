"""The nested records of ISO media files: AVIF, JPEG 2000, JPEG XL and Canon's CR3.

Their standard calls them boxes. Here they have their older name, atoms, since a box is a part of
a picture.
"""

from collections.abc import Iterator


def atoms(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The kind and content of each atom in `data`, up to the first that is damaged."""
    while len(data) >= 8:
        size, start = int.from_bytes(data[:4]) or len(data), 8  # 0 means all the rest
        if size == 1:  # the size has 64 bits
            size, start = int.from_bytes(data[8:16]), 16
        if size < start:
            return
        yield bytes(data[4:8]), data[start:size]
        data = data[size:]


def find_atom(data: bytes | memoryview, *path: bytes) -> memoryview:
    """The content of the first atom at this path of kinds. It is empty if there is none."""
    found = memoryview(data)
    for wanted in path:
        found = next((content for kind, content in atoms(found) if kind == wanted), found[:0])
    return found

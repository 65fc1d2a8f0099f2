"""Very large pictures under a memory cap: which are read, which refused, and how soon. Linux."""

import resource
import struct
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from common import print_table
from proxhist_plugin import ImageError, get_extractor


def write_png(path, side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    packer, row = zlib.compressobj(1), b"\0" + b"\xc8\x5a\x1e" * side
    pixels = b"".join(packer.compress(row) for _ in range(side)) + packer.flush()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b""))


def attempt(fex, path, megabytes):
    before = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 10**6, before[1]))
    start, outcome = time.process_time(), "read"
    try:
        fex.extract(path)
    except ImageError as error:
        outcome = f"skipped: {error.reason}"
    seconds = time.process_time() - start
    resource.setrlimit(resource.RLIMIT_AS, before)
    return path.name, f"{megabytes:,} MB", f"{seconds * 1000:,.0f} ms", outcome


def main():
    fex = get_extractor()
    fex.extract(np.zeros((8, 8, 3), np.uint8))
    with tempfile.TemporaryDirectory() as scratch:
        phone, large, too_large = (
            Path(scratch, name) for name in ("200 MP.jpg", "240 MP.png", "400 MP.png")
        )
        Image.new("RGB", (16320, 12240), (200, 90, 30)).save(phone)
        write_png(large, 15_500)
        write_png(too_large, 20_000)
        cases = (too_large, 64), (phone, 64), (large, 64), (large, 1100)
        rows = [attempt(fex, path, megabytes) for path, megabytes in cases]
    print_table(["file, of one flat color", "cap", "CPU time", "outcome"], rows)


if __name__ == "__main__":
    main()

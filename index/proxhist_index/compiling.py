"""Compile every kernel ahead of its first use, by using every feature once on made-up pictures."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from proxhist_index import Collection, ColorQuery, Sketch, Stored, describe, explain, palette
from proxhist_index.embedded.space import INDEX_FROM
from proxhist_plugin import ProxhistError, get_extractor, list_extractors
from proxhist_plugin.registry import DEFAULT_EXTRACTOR
from proxhist_plugin.support.threads import map_in_order

_COLOR_QUERIES = (
    ColorQuery(["red", "#102040"], exclude="teal", next_to=("red", "white")),
    ColorQuery(["red", "white"], mode="consists"),
    ColorQuery(["red", "white"], mode="within"),
    ColorQuery(apart_from=("red", "white")),
)


def compile_kernels(workers: int | None = None) -> None:
    """Compile all kernels that are not on disk yet, in one process for each core.

    The machine code goes beside the package's source, where a read-only install still finds it,
    or into `NUMBA_CACHE_DIR` if that is set. It is for this kind of processor.
    """

    def run(step: str) -> None:
        process = start_step(step)
        _, errors = process.communicate()
        if process.returncode:
            raise ProxhistError(f"compiling failed: {(errors.splitlines() or [step])[-1]}")

    for steps in (("measuring", "scoring"), ("collection", "other_extractors")):
        list(map_in_order(run, steps, workers))


def start_step(step: str) -> "subprocess.Popen[str]":
    """Run one of the functions below in another process: numba compiles on one core only."""
    script = f"import gc; gc.disable(); from {__name__} import _{step}; _{step}()"
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-c", script]
    return subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE, text=True)


def _picture(seed: int, mode: str = "RGB") -> Image.Image:
    patches = np.random.default_rng(seed).integers(0, 256, (9, 12, len(mode)), np.uint8)
    return Image.fromarray(patches).resize((160, 120), Image.Resampling.BICUBIC)


def _measuring() -> None:
    for mode in ("RGB", "RGBA"):
        get_extractor().extract(_picture(0, mode))
        Sketch(_picture(0, mode))


def _scoring() -> None:
    """From a descriptor that no kernel has made, so that this can run beside `_measuring`."""
    fex = get_extractor()
    measurements = np.zeros(1, fex.layout)
    measurements["weight"][:, :2], measurements["rgb"][:, 0, 0] = 1, 60_000
    descriptor = fex.pack(measurements)
    describe(descriptor)
    palette(descriptor)
    for query in (descriptor, *_COLOR_QUERIES):
        explain(query, descriptor)


def _collection() -> None:
    with tempfile.TemporaryDirectory() as folder, Collection.open(Path(folder, "db")) as photos:
        files = [Path(folder, name) for name in ("whole.png", "copy.jpg", "part.jpg")]
        for file, box in zip(files, (None, None, (10, 10, 150, 110)), strict=True):
            _picture(0).crop(box).save(file)
        photos.add(files)
        palette(files[0], ignore_background=True)
        for edits in (False, True):
            photos.duplicates(edits=edits)
            photos.duplicates(image=files[0], edits=edits)
        # Enough rows for the store to build its index.
        rows = [photos.extractor.extract(_picture(seed)) for seed in range(64)] * (INDEX_FROM // 60)
        numbers = range(len(rows))
        photos.add(rows, numbers, [{"n": n} for n in numbers])
        for where in (None, {"n": {"lt": 1300}}, {"n": 1}):
            for query in (Stored(0), Sketch(_picture(0)), *_COLOR_QUERIES):
                photos.search(query, where=where)
        photos.search(Stored(0), colors=_COLOR_QUERIES[0])
        photos.explain(Sketch(_picture(0)), 0)
        photos.duplicates({"n": {"lt": 200}})
        photos.palette()
        photos.facets("n")
        photos.browse(order_by="n")
    with tempfile.TemporaryDirectory() as folder, Collection.open(folder) as photos:
        photos.add(rows[:3], range(3), embeddings=np.eye(3))
        photos.search(Stored(0), context=True)


def _other_extractors() -> None:
    for info in list_extractors():
        if info.name != DEFAULT_EXTRACTOR and info.error is None:
            with suppress(ProxhistError):  # such as a setting that must be given
                fex = get_extractor(info.name)
                describe(descriptor := fex.extract(_picture(0)), fex)
                explain(descriptor, descriptor, fex)

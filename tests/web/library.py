"""A small library of files, and a real server for it on loopback."""

import os
import socket
import sys
import threading
from contextlib import contextmanager

import numpy as np
import uvicorn
from PIL import ExifTags, Image, ImageOps
from skimage import data

from pictures import flat, photo
from proxhist_adapters.web import create_app
from proxhist_index import Collection

RED, WHITE, BLUE, GREEN = (220, 20, 30), (255, 255, 255), (20, 60, 210), (30, 150, 50)
SKY, SAND = (95, 155, 220), (220, 198, 154)
COUNT = 143
PATIENCE_MS = 90_000  # the first search of each kind compiles
TOKEN = "open%41sesame"  # reads as another token if it is taken for an escape
MARKUP = '<img src=x onerror="document.title=1">'
# Only Linux takes any bytes as a file name.
ODD_NAME = os.fsdecode(b"caf\xe9 #1&2.png") if sys.platform == "linux" else "café #1&2.png"


def stripes(*colors):
    return np.hstack([flat(color, (96, 144 // len(colors))) for color in colors])


def make_library(folder):
    """`flags` has 8 pictures, `trips` 130 in two folders, `cats` 4, and one row has no file."""
    metadata = {}

    def save(name, picture, taken=None, **own):
        path, exif = folder / name, Image.Exif()
        path.parent.mkdir(parents=True, exist_ok=True)
        if taken:
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        Image.fromarray(np.asarray(picture)).save(path, exif=exif.tobytes())
        metadata[str(path)] = own

    flags = {
        "red.png": stripes(RED),
        "blue.png": stripes(BLUE),
        "red-blue.png": stripes(RED, BLUE),
        "touching.png": stripes(RED, WHITE, GREEN),
        "parted.png": stripes(RED, GREEN, WHITE),
        "beach.png": np.vstack([flat(SKY, (48, 144)), flat(SAND, (48, 144))]),
        "dune.png": np.vstack([flat(SAND, (48, 144)), flat(BLUE, (48, 144))]),
        ODD_NAME: stripes(GREEN, WHITE),
    }
    for name, picture in flags.items():
        save(f"flags/{name}", picture, kind="flag")
    for n in range(130):  # a hundred in 2020, thirty in 2021; the higher its number, the newer
        year, month = (2020, 1 + n // 10) if n < 100 else (2021, 6)
        taken = f"{year}:{month:02}:15 {n // 60:02}:{n % 60:02}:00"
        place = "italy" if n < 100 else "kenya"
        save(f"trips/{place}/photo{n}.png", photo(n), taken, kind="photo", price=n)
    cat = Image.fromarray(data.chelsea())
    save("cats/cat.png", cat, "2019:03:04 05:06:07", kind="cat")
    save("cats/small.jpg", cat.reduce(2), kind="cat")
    save("cats/mirrored.jpg", ImageOps.mirror(cat), kind="cat")
    save("cats/crop.png", cat.crop((40, 30, 420, 280)), kind="cat")
    with Collection.open(folder / "db") as collection:
        collection.add(list(metadata), metadata=list(metadata.values()))
        collection.add([stripes(GREEN)], ids=[MARKUP], metadata=[{"note": MARKUP}])


@contextmanager
def serving(collection, token=TOKEN):
    """The page's address. The server is a thread, so it needs no compiling of its own."""
    config = uvicorn.Config(create_app(collection, token=token), log_level="warning", ws="none")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()

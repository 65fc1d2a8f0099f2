"""Draw questions.png from the demo's pictures and recolored ones. Needs the extra `dinov2`."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

import proxhist
from proxhist import ColorQuery, Sketch, Stored
from proxhist_adapters.demo import run_demo
from proxhist_adapters.drawing.thumbnails import example_picture

TILE, GAP, TITLE = (168, 126), 10, 36

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch).resolve() / "pictures"
    run_demo(Path(scratch))
    with proxhist.Collection.open(Path(scratch, "db"), embedding="dinov2") as photos:

        def found(query, **options):
            return [hit.id for hit in photos.search(query, 6, **options) if hit.id != str(query)]

        proxhist.index_paths(photos, folder)
        cat, bike, rocket = (folder / f"{name}.jpg" for name in ("cat", "motorcycle", "rocket"))
        painted = np.zeros((60, 80, 4), np.uint8)
        painted[:40], painted[48:] = (45, 65, 110, 255), (150, 110, 60, 255)
        rows = [
            ("What looks like this?", Stored(cat), found(cat, meaning=0)),
            ("What has these colors, here?", Sketch(painted), found(Sketch(painted))),
        ]
        for file in sorted(folder.glob("*.jpg")):
            recolored = np.asarray(Image.open(file))[..., ::-1]
            Image.fromarray(recolored).save(file.with_suffix(".png"))
        proxhist.index_paths(photos, folder)
        in_blue = found(bike, colors=ColorQuery("blue"))
        rows.append(("What is this kind of thing, in blue?", Stored(bike), in_blue))

        original = Image.open(folder / "astronaut.jpg")
        edits = {
            "small": original.reduce(2),
            "mirrored": ImageOps.mirror(original),
            "cropped": original.crop((60, 20, 460, 380)),
            "gray": original.convert("L"),
            "framed": ImageOps.expand(original, 50, "black"),
        }
        for name, edited in edits.items():
            edited.save(folder / f"{name}.jpg")
        (folder / "astronaut.png").unlink()
        proxhist.index_paths(photos, folder)
        (versions,) = photos.duplicates(image=folder / "astronaut.jpg", edits=True)
        rows.append(("What is this very picture?", Stored(versions[0]), versions[1:]))

        size = 6 * (TILE[0] + GAP) + 3 * GAP, len(rows) * (TILE[1] + TITLE + GAP) + GAP
        sheet = Image.new("RGB", size, "white")
        for number, (title, query, ids) in enumerate(rows):
            top = number * (TILE[1] + TITLE + GAP)
            font = ImageFont.load_default(17)
            ImageDraw.Draw(sheet).text((GAP, top + 12), title, "#19191c", font)
            for place, shown in enumerate([query, *map(Stored, ids[:5])]):
                tile = example_picture(shown, 400, photos).convert("RGBA")
                tile = ImageOps.pad(tile, TILE, color=(0, 0, 0, 0))
                left = GAP + place * (TILE[0] + GAP) + 2 * GAP * bool(place)
                sheet.paste(tile, (left, top + TITLE), tile)
    coarse = sheet.point(lambda level: 5 * round(level / 5))  # fewer levels make a smaller file
    coarse.save(Path(__file__).with_name("questions.png"), optimize=True)

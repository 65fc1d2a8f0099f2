"""The example extractor, installed by pip and used through the command line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image

from pictures import photo

EXAMPLE = Path(__file__).parents[2] / "examples" / "color_grid"


def test_an_installed_package_indexes_and_searches(tmp_path):
    site, pictures, db = tmp_path / "site", tmp_path / "pictures", tmp_path / "db"
    source = shutil.copytree(EXAMPLE, tmp_path / "source")
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", site, source], check=True)
    shutil.rmtree(source)

    def proxhist(*arguments):
        command = [sys.executable, "-m", "proxhist_adapters", *arguments, "--json"]
        environment = {**os.environ, "PYTHONPATH": str(site)}
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    pictures.mkdir()
    for seed in range(8):
        Image.fromarray(photo(seed)).save(pictures / f"{seed}.png")
    Image.fromarray(photo(5)).resize((60, 40)).save(tmp_path / "query.jpg")

    (listed,) = [row for row in proxhist("plugins")["extractors"] if row["name"] == "color-grid"]
    assert (listed["package"], listed["version"]) == ("proxhist-color-grid", "1.0")
    assert proxhist("index", pictures, "--db", db, "--extractor", "color-grid")["added"] == 8
    hits = proxhist("search", "query.jpg", "--db", db, "-k", "3")
    assert Path(hits[0]["id"]).name == "5.png"
    assert hits[0]["distance"] < 0.02 < hits[1]["distance"] <= hits[2]["distance"]

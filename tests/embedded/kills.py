"""Kill a writer at random moments, and see that nothing it acknowledged is lost.

PYTHONPATH=tests python -m embedded.kills 200
"""

import itertools
import os
import random
import signal
import sys
import tempfile
import time
from unittest import mock

from pictures import photo
from proxhist_index import Collection
from proxhist_index.embedded import folder as open_folder
from proxhist_index.embedded import space
from proxhist_plugin import get_extractor

IDS = [f"picture {n}" for n in range(400)]
PICTURES = 24


def operations(seed):
    """Each gives some ids a picture and a mark, or only a new mark, or deletes them."""
    rng = random.Random(seed)
    for number in itertools.count():
        kind = rng.choice(["add", "add", "add", "update", "delete"])
        ids = rng.sample(IDS, rng.choice([1, 5, 60]))
        yield kind, {id_: rng.randrange(PICTURES) for id_ in ids}, f"{seed}.{number}"


def after(model, operation):
    kind, pictures, mark = operation
    if kind == "add":
        return model | {id_: (picture, mark) for id_, picture in pictures.items()}
    if kind == "update":
        return model | {id_: (model[id_][0], mark) for id_ in pictures if id_ in model}
    return {id_: row for id_, row in model.items() if id_ not in pictures}


def write_until_killed(folder, descriptors, seed, pipe):
    with Collection.open(folder) as photos:
        for kind, pictures, mark in operations(seed):
            if kind == "add":
                images = [descriptors[n] for n in pictures.values()]
                photos.add(images, list(pictures), [{"mark": mark}] * len(images), workers=1)
            elif kind == "update":
                ids = [item.id for item in photos.get(list(pictures)) if item]
                photos.update(ids, [{"mark": mark}] * len(ids))
            else:
                photos.delete(list(pictures))
            os.write(pipe, b".")


def kill_one(folder, descriptors, seed):
    """How many operations the writer had acknowledged."""
    rng, (read_end, write_end) = random.Random(seed), os.pipe()
    if (child := os.fork()) == 0:
        try:
            write_until_killed(folder, descriptors, seed, write_end)
        finally:
            os._exit(1)
    os.close(write_end)
    with os.fdopen(read_end, "rb") as acknowledgments:
        count = len(acknowledgments.read(rng.randrange(8)))
        time.sleep(rng.uniform(0, 0.05))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the writer failed by itself"
        return count + len(acknowledgments.read())


def contents(folder, descriptors):
    """What the collection holds, once its searches and filters are seen to agree with that."""
    with Collection.open(folder) as photos:
        rows = {i.id: (descriptors.index(i.descriptor), i.metadata["mark"]) for i in photos.items()}
        distances = [photos.extractor.distance(descriptors[0], other) for other in descriptors]
        expected = sorted((distances[picture], id_) for id_, (picture, _) in rows.items())
        hits = photos.search(descriptors[0], k=len(IDS), exact=True)
        assert [(hit.distance, hit.id) for hit in hits] == expected
        hits = photos.search(descriptors[0], k=5)
        assert [(hit.distance, hit.id) for hit in hits] == expected[:5]
        marks = [mark for _, mark in rows.values()]
        assert all(photos.count({"mark": mark}) == marks.count(mark) for mark in set(marks))
    return rows


@mock.patch.multiple(space, INDEX_FROM=64)  # so that kills also hit indexing and compacting
@mock.patch.multiple(open_folder, COMPACT_FROM=32)
def run(folder, kills):
    """How many operations were acknowledged, and how many more were committed in the nick."""
    descriptors = [get_extractor().extract(photo(seed)) for seed in range(PICTURES)]
    with Collection.open(folder) as photos:
        photos.add([descriptors[1]] * 100, IDS[:100], [{"mark": ""}] * 100)
    model, acknowledged, unacknowledged = contents(folder, descriptors), 0, 0
    for seed in range(kills):
        count, planned = kill_one(folder, descriptors, seed), operations(seed)
        for operation in itertools.islice(planned, count):
            model = after(model, operation)
        found = contents(folder, descriptors)
        assert found in (model, after(model, next(planned))), f"kill {seed} lost or revived rows"
        acknowledged, unacknowledged = acknowledged + count, unacknowledged + (found != model)
        model = found
    return acknowledged, unacknowledged


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        done, more = run(scratch, int(sys.argv[1]))
    print(f"{sys.argv[1]} kills: all {done} acknowledged writes were kept, and {more} more, whole")

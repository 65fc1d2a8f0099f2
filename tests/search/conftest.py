import pytest

from pictures import photo
from proxhist_index import Collection


@pytest.fixture(scope="session")
def descriptors(fex):
    return [fex.extract(photo(seed, (48, 48))) for seed in range(600)]


@pytest.fixture(scope="session")
def photos(tmp_path_factory, descriptors):
    """600 rows with the ids "0" to "599". No test writes to it."""
    with Collection.open(tmp_path_factory.mktemp("photos") / "db") as collection:
        collection.add(descriptors, range(600), [{"n": n, "odd": n % 2} for n in range(600)])
        yield collection

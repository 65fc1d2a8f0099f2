from contextlib import closing, contextmanager

from proxhist_index.conformance.kit import SCHEMA
from proxhist_plugin.registry import find_store


@contextmanager
def attached(target, collection=None, *, schema=SCHEMA, read_only=False):
    """A store with the conformance suite's schema."""
    options = {"collection": collection, "create": not read_only, "read_only": read_only}
    with closing(find_store(target).open(target, **options)) as store:
        store.attach(schema)
        yield store

"""How a table's cells meet the metadata that a row has."""

import json

from proxhist_plugin.filters import Metadata


def merged(metadata: Metadata, cells: Metadata) -> Metadata:
    """Cells replace those keys, a blank one (None) removes its key, and the other keys stay."""
    return {key: v for key, v in (metadata | cells).items() if v is not None or key not in cells}


def same_metadata(a: Metadata, b: Metadata) -> bool:
    """Unlike `==`, this tells `True` from 1, as filters do."""
    return a is b or (a == b and json.dumps(a, sort_keys=True) == json.dumps(b, sort_keys=True))

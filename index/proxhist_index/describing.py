"""`describe`: what a collection would know of a picture, for a table of the user's own."""

from typing import Any

from proxhist_index.lookup import quick_extractor
from proxhist_index.schema import schema_of
from proxhist_plugin import Descriptor, Extractor
from proxhist_plugin.describing import Describer, Description
from proxhist_plugin.descriptor import as_descriptor
from proxhist_plugin.loading import ChannelOrder, Source
from proxhist_plugin.registry import DEFAULT_EXTRACTOR
from proxhist_plugin.store import LACKS, Row


def describe(
    image: Source | Descriptor,
    extractor: Extractor | None = None,
    *,
    channel_order: ChannelOrder = "rgb",
) -> Description:
    """A picture's `descriptor` and `facts`. A descriptor, or its bytes, gives the color facts."""
    fex, stored = extractor or quick_extractor(DEFAULT_EXTRACTOR), as_descriptor(image)
    picture: Any = image
    found = Description(stored) if stored else Describer(fex).one(picture, channel_order)
    fex.unpack([found.descriptor])  # raises for another extractor's
    (row,) = (
        schema_of(fex).derive([Row("", found.descriptor.to_bytes(), {}, None, found.facts)]).rows
    )
    row.facts.pop(LACKS, None)
    return Description(found.descriptor, row.facts)

"""What requests and answers hold. No field is a path or a URL."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from proxhist_index.copies import DEFAULT_THRESHOLD

MAX_EXAMPLES = 16

Conditions = Annotated[
    dict[str, Any] | list[str | dict[str, Any]],
    Field(
        description='A filter on metadata, such as `{"shop": "a", "size": ["s", "m"], "price": '
        '{"gte": 10}}`, or a list of filters that must all hold. In a list, one may also be text, '
        "such as `price>=10`.",
        max_length=100,
    ),
]
Weights = Annotated[
    dict[str, float] | list[float] | None,
    Field(
        description="Of the penalties `mismatch`, `global` and `spatial`: by name, or all three."
    ),
]
Box = Annotated[
    tuple[int, int, int, int] | None,
    Field(description="The part of the query picture to use: left, top, right, bottom, in pixels."),
]
Backdrop = Annotated[bool, Field(description="Leave a plain backdrop out.")]
Upload = Annotated[Base64Bytes, Field(description="A picture file, in base64.")]


def _body(example: dict[str, Any]) -> ConfigDict:
    return ConfigDict(extra="forbid", json_schema_extra={"examples": [example]})


class Query(BaseModel):
    """Examples, in any mix of `pictures`, `descriptors` and `ids`, or else colors."""

    pictures: tuple[Base64Bytes, ...] = Field(
        (), max_length=MAX_EXAMPLES, description="Picture files, in base64."
    )
    descriptors: tuple[Base64Bytes, ...] = Field(
        (), max_length=MAX_EXAMPLES, description="From `/api/describe`."
    )
    ids: tuple[str, ...] = Field((), max_length=MAX_EXAMPLES, description="Stored pictures.")
    box: Box = None
    weights: Weights = None
    colors: tuple[str, ...] | dict[str, float] = Field(
        (),
        description="One to eight, as hex, `rgb()` or names, each with a share or not: `red:60`.",
    )
    mode: Literal["contains", "consists"] = Field(
        "contains", description="`consists` asks for these proportions and nothing else."
    )
    exclude: tuple[str, ...] = Field((), description="Colors that must be absent.")
    next_to: tuple[tuple[str, str], ...] = Field((), description="Pairs of colors that touch.")
    apart_from: tuple[tuple[str, str], ...] = Field((), description="Pairs of colors that do not.")
    ignore_background: Backdrop = False


class Search(Query):
    model_config = _body({"colors": ["red:60", "white:40"], "k": 3})

    k: int = Field(10, description="How many hits.")
    offset: int = Field(0, description="How many hits to skip.")
    where: Conditions | None = None
    max_distance: float | None = Field(None, description="Leave farther hits out.")
    exact: bool = Field(False, description="Score every row, with no shortlist.")
    palettes: bool = Field(False, description="Give each hit's palette too.")


class Explain(Query):
    model_config = _body({"colors": ["red"], "id": "the id of a hit"})

    id: str = Field(description="The stored picture to explain.")


class Compare(BaseModel):
    model_config = _body({"a": "base64", "b": "base64"})

    a: Upload
    b: Upload
    box: Box = None
    weights: Weights = None


class Rows(BaseModel):
    model_config = _body({})

    where: Conditions | None = None


class Palette(Rows):
    model_config = _body({"max_colors": 5})

    picture: Base64Bytes | None = Field(None, description="A picture file, in base64.")
    id: str | None = Field(None, description="A stored picture.")
    ignore_background: Backdrop = False
    max_colors: int = Field(8, description="At most this many colors.")


class Duplicates(Rows):
    threshold: float = Field(DEFAULT_THRESHOLD, description="0 to 1; larger is looser.")


class Items(Rows):
    model_config = _body({"limit": 3})

    limit: int = Field(30, ge=1, le=1000, description="At most this many rows.")
    offset: int = Field(0, ge=0, le=10_000, description="How many rows to skip.")


class Swatch(BaseModel):
    hex: str
    weight: float = Field(description="Its share of the area.")
    name: str


class Item(BaseModel):
    id: str
    metadata: dict[str, Any]
    palette: list[Swatch] | None = None


class Hit(Item):
    distance: float = Field(description="0 is identical.")
    penalties: dict[str, float] | None = Field(description="The three parts of the distance.")


class Listing(BaseModel):
    count: int = Field(description="How many rows match.")
    items: list[Item]


class ExplainedSwatch(Swatch):
    unmatched: float = Field(description="The part of `weight` that found no match.")


class Match(BaseModel):
    query: int = Field(description="A position in `query`.")
    picture: int = Field(description="A position in `picture`.")
    weight: float = Field(description="The share of the area that the two pair.")
    similarity: float


class Explanation(BaseModel):
    distance: float
    penalties: dict[str, float] | None
    query: list[ExplainedSwatch]
    picture: list[ExplainedSwatch]
    matches: list[Match]


class Described(BaseModel):
    descriptor: str = Field(description="In base64, for `descriptors`.")
    preview: str | None = Field(description="The upright picture, as a `data:` URL.")

"""What requests and answers hold. No field is a path or a URL."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from proxhist_index.copies import DEFAULT_THRESHOLD

MAX_EXAMPLES = 16
MAX_ITEMS = 2000

# For the examples on the API page: PNG files of 8 × 8 pixels, half white and half red, or blue.
_PNG_START = "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAIAAABLbSncAAAAGklEQVR42m"
_RED = _PNG_START + "O8IyLHAAPKrx/C2UwMOMDglAAAP6ADDdgVCrkAAAAASUVORK5CYII="
_BLUE = _PNG_START + "MUsbnEAAOvD+vC2UwMOMDglAAAQJADDYicy1wAAAAASUVORK5CYII="

Conditions = Annotated[
    dict[str, Any] | list[str | dict[str, Any]],
    Field(
        description='A filter on metadata and facts, such as `{"shop": "a", "price": {"gte": 10}, '
        '"picture.color": ["red", "pink"]}`, or a list of filters that must all hold. In a list, '
        "one may also be text, such as `price>=10`.",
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


class Described(BaseModel):
    descriptor: str = Field(description="In base64.")
    embedding: list[float] | None = Field(description="If a plugin makes the collection's.")
    preview: str | None = Field(description="The upright picture, as a `data:` URL.")


class DescribedExample(BaseModel):
    """An answer of `/api/describe`."""

    descriptor: Base64Bytes
    embedding: list[float] | None = None


class Query(BaseModel):
    """Examples, in any mix of the first four fields; colors; both; or else a sketch."""

    pictures: tuple[Base64Bytes, ...] = Field(
        (), max_length=MAX_EXAMPLES, description="Picture files, in base64."
    )
    described: tuple[DescribedExample, ...] = Field(
        (), max_length=MAX_EXAMPLES, description="Answers of `/api/describe`."
    )
    descriptors: tuple[Base64Bytes, ...] = Field(
        (), max_length=MAX_EXAMPLES, description="Descriptors alone, in base64."
    )
    ids: tuple[str, ...] = Field((), max_length=MAX_EXAMPLES, description="Stored pictures.")
    sketch: Base64Bytes | None = Field(
        None, description="A picture file of colors in their places. Transparent means anything."
    )
    embedding: list[float] | None = Field(None, description="The query's own vector.")
    meaning: float | None = Field(
        None, description="The share of the distance, from 0 to 1, for what the example shows."
    )
    box: Box = None
    weights: Weights = None
    colors: tuple[str, ...] | dict[str, float] = Field(
        (),
        description="One to eight, as hex, `rgb()` or names, each with a share or not: `red:60`.",
    )
    mode: Literal["contains", "consists", "within"] = Field(
        "contains",
        description="`consists` asks for these proportions and nothing else; `within`, for no "
        "colors but these, in any proportions.",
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
    context: bool = Field(False, description="Let the nearest rows' neighborhoods reorder them.")
    group_by: str | None = Field(None, description="Give one hit for each value of this key.")
    palettes: bool = Field(False, description="Give each hit's palette too.")
    near_misses: bool = Field(False, description="Say of each hit whether it is a `near_miss`.")


class Explain(Query):
    model_config = _body({"colors": ["red:70", "white:30"], "picture": _RED})

    id: str | None = Field(None, description="The stored picture to explain.")
    picture: Base64Bytes | None = Field(None, description="Or else a picture file, in base64.")


class Compare(BaseModel):
    model_config = _body({"a": _RED, "b": _BLUE})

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


class DuplicatesQuery(Rows):
    threshold: float = Field(DEFAULT_THRESHOLD, description="0 to 1; larger is looser.")
    edits: bool = Field(False, description="Also find versions: crops, borders and other edits.")
    id: str | None = Field(None, description="Find only those of this stored picture.")


class Duplicates(DuplicatesQuery):
    picture: Base64Bytes | None = Field(None, description="Or of this picture file, in base64.")
    details: bool = Field(False, description="Give an object in place of each id.")


class Review(DuplicatesQuery):
    run: int = Field(
        0, description="Another number makes another review, of the files as they are."
    )


class Items(Rows):
    model_config = _body({"order_by": "picture.taken", "limit": 3})

    order_by: str | None = Field(
        None,
        description="A key of dates or numbers, greatest first. Without it, the store's order.",
    )
    limit: int = Field(30, ge=1, le=MAX_ITEMS, description="At most this many rows.")
    offset: int = Field(0, ge=0, le=10**9, description="How many rows to skip.")


class Facets(Rows):
    model_config = _body({"key": "picture.color", "limit": 5})

    key: str = Field(description="One of `/api/keys`.")
    limit: int | None = Field(100, ge=1, description="At most this many values; null gives all.")


class Swatch(BaseModel):
    hex: str
    weight: float = Field(description="Its share of the area.")
    name: str


class Item(BaseModel):
    id: str
    metadata: dict[str, Any]
    picture: dict[str, Any] = Field(description="Its facts, such as `width`, `taken` and `color`.")
    palette: list[Swatch] | None = None


class Hit(Item):
    distance: float = Field(description="0 is identical.")
    penalties: dict[str, float] | None = Field(description="The three parts of the distance.")
    parts: dict[str, float] | None = Field(None, description="Of a distance that `meaning` mixes.")
    near_miss: bool | None = Field(None, description="It lacks what a search by color asks for.")


class Listing(BaseModel):
    count: int = Field(description="How many rows match.")
    items: list[Item]


class ExplainedSwatch(Swatch):
    unmatched: float | None = Field(description="The part of `weight` that found no match.")


class Match(BaseModel):
    query: int = Field(description="A position in `query`.")
    picture: int = Field(description="A position in `picture`.")
    weight: float = Field(description="The share of the area that the two pair.")
    similarity: float


class Condition(BaseModel):
    kind: str = Field(description="The mode, `exclude`, `next_to` or `apart_from`.")
    colors: list[str]
    amount: float = Field(description="How much of it the picture has, from 0 to 1.")
    holds: bool
    text: str = Field(description="The same in words.")


class Explanation(BaseModel):
    distance: float | None = Field(description="Null for a picture that the query rules out.")
    matched: float | None = Field(description="The share of the query's colors that found a match.")
    conditions: list[Condition] = Field(description="Each thing that a search by color asks for.")
    penalties: dict[str, float] | None
    parts: dict[str, float] | None = Field(None, description="Of a distance that `meaning` mixes.")
    query: list[ExplainedSwatch]
    picture: list[ExplainedSwatch]
    matches: list[Match]


class Count(BaseModel):
    count: int = Field(description="How many rows match.")
    hint: str | None = Field(description="If none do: the key or value that may have been meant.")


class Facet(BaseModel):
    value: str | bool | int | float
    count: int


class Folders(BaseModel):
    folder: str = Field(description="The deepest folder that holds all matching files.")
    folders: list[Facet] = Field(description="The folders directly in it, with all that is below.")


class Member(BaseModel):
    id: str | None = Field(description="Null for the uploaded picture.")
    kind: Literal["keep", "copy", "version"]
    verified: bool = Field(description="Whether the pixels of the group's files were compared.")
    picture: dict[str, Any] = Field(description="Its facts.")
    differences: list[str] = Field(description="From the first, in short phrases.")
    box: list[int] | None = Field(description="Where a crop lies in the first.")


class ReviewedMember(Member):
    path: str | None = Field(description="Its file on the server.")


class Progress(BaseModel):
    stage: str
    done: int
    total: int | None


class ReviewStatus(BaseModel):
    progress: Progress | None
    groups: list[list[ReviewedMember]] | None = Field(description="Null until it has ended.")

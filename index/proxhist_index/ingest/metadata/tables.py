"""Tables with a key column: CSV as spreadsheets save it, and JSON Lines."""

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple

from proxhist_index.ingest.metadata.cells import Column, decimal_mark
from proxhist_plugin import UsageError
from proxhist_plugin.filters import Metadata

PATH_COLUMNS = ("path", "filepath", "sourcefile", "file", "filename", "image_path", "image", "id")

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_FILE_NAME = re.compile(
    r"://|\.(jpe?g|png|webp|gif|tiff?|bmp|hei[cf]|avif|jxl|psd|dng|cr[23]|nef|arw|csv|xlsx?)\s*$",
    re.IGNORECASE,
)


class TableRow(NamedTuple):
    line: int
    key: str  # as it was typed; empty if the row has none
    values: Metadata  # the other columns, with None for a blank cell


class TableFile:
    """Iterate it for its rows. A fault in the file is a `UsageError` that names the line.

    The key column is the first of `keys` that the table has; letter case, spaces and underscores
    in its name do not matter. Columns named in `text` are never read as numbers.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        keys: Sequence[str] = PATH_COLUMNS,
        text: Sequence[str] = (),
    ) -> None:
        self.path, self.warnings = Path(path), list[str]()
        self._keys, self._text = keys, {_folded(name) for name in text}
        self._ranks = {_folded(key): rank for rank, key in enumerate(keys)}

    def __iter__(self) -> Iterator[TableRow]:
        try:
            file = self._text_file()
            start = file.read(4096)
            file.seek(0)
            if "\0" in start:
                raise ValueError('this is not a text file: save the table as "CSV UTF-8"')
            is_json = re.match(r"\s*(\[\s*)?\{", start)
            if is_json or self.path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
                yield from self._json_rows(file)
            else:
                yield from self._csv_rows(file)
        except ValueError as error:
            raise UsageError(f"{self.path}: {error}") from error

    def _text_file(self) -> IO[str]:
        from bs4 import UnicodeDammit  # slow to import, and most runs have no table

        data = self.path.read_bytes() or b"\n"
        read = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
        if not (encoding := read.original_encoding or "").startswith("utf"):
            self.warnings.append(f"{self.path} is not UTF-8, and was read as {encoding}")
        return io.TextIOWrapper(io.BytesIO((read.unicode_markup or "").encode()), "utf-8")

    def _key_among(self, names: Sequence[str]) -> tuple[int, int] | None:
        """The rank and the position of the best key column."""
        ranks = (self._ranks.get(_folded(name)) for name in names)
        return min(((rank, n) for n, rank in enumerate(ranks) if rank is not None), default=None)

    def _no_key(self, found: str) -> str:
        return f"no column is named {' or '.join(map(repr, self._keys))}; found {found[:200]!r}"

    def _json_rows(self, file: IO[str]) -> Iterator[TableRow]:
        for line, text in enumerate(file, 1):
            if not text.strip():
                continue
            try:
                record = json.loads(text, parse_constant=lambda _: None)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "too deep or too long")
                raise ValueError(f"line {line}: {cause}; write one JSON object a line") from error
            if not isinstance(record, dict):
                raise ValueError(f"line {line} is not a JSON object; write one object a line")
            names = list(record)
            if not (found := self._key_among(names)):
                raise ValueError(f"line {line}: {self._no_key(', '.join(names))}")
            key = record.pop(names[found[1]])
            values = {
                name: value if _folded(name) in self._text else _composed(value)
                for name, value in record.items()
            }
            yield TableRow(line, "" if key is None else str(key), values)

    def _csv_rows(self, file: IO[str]) -> Iterator[TableRow]:
        """The file is read twice, since any cell may change the type of its column."""
        above, delimiter, names, key = self._header(file)
        columns = {n: Column(name) for n, name in enumerate(names) if name and n != key}
        typed = {n: c for n, c in columns.items() if _folded(c.name) not in self._text}
        for line, cells in _records(file, above, delimiter, len(names)):
            for n, column in typed.items() if cells[key] else ():
                column.see(cells[n], line)
        decimal = decimal_mark(list(typed.values()), delimiter)
        warnings = [column.settle(decimal) for column in typed.values()]
        self.warnings += [f"{self.path}: {warning}" for warning in warnings if warning]
        for line, cells in _records(file, above, delimiter, len(names)):
            values = {
                column.name: column.read(cells[n])
                if n in typed and cells[key]
                else cells[n] or None
                for n, column in columns.items()
            }
            yield TableRow(line, cells[key], values)

    def _header(self, file: IO[str]) -> tuple[int, str, list[str], int]:
        """The header names the key column, but so may a title above it or a value below it.

        Unlike those it holds no file's name, and none is wider. Of equals, it is the first one
        that no blank line sets apart.
        """
        lines, options = list(islice(file, _LINES_ABOVE_HEADER)), []
        for number, (text, below) in enumerate(zip_longest(lines, lines[1:], fillvalue="")):
            for delimiter in _DELIMITERS:
                cells = next(
                    csv.reader([text[:100_000]], delimiter=delimiter, skipinitialspace=True)
                )
                if (found := self._key_among(cells)) and not any(map(_FILE_NAME.search, cells)):
                    width = max(n for n, cell in enumerate(cells) if cell.strip())
                    is_apart = not below.strip().strip(delimiter)
                    options.append((-width, is_apart, number, delimiter, found[1]))
        if not options:
            first = next((text.strip() for text in lines if text.strip()), None)
            raise ValueError(self._no_key(first) if first else "the table is empty")
        _, _, above, delimiter, key = min(options, key=lambda option: option[:3])
        _, cells = next(_lines(file, above, delimiter))
        names = [_composed(" ".join(cell.split())) for cell in cells]
        if len(named := [name for name in names if name]) > len(set(named)):
            twice = next(name for name in named if named.count(name) > 1)
            raise ValueError(f"line {above + 1}: two columns are named {twice!r}")
        return above, delimiter, names, key


def _lines(file: IO[str], above: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    file.seek(0)
    rest = islice(file, above, None)
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; is a quotation mark out of place?") from error


def _records(
    file: IO[str], above: int, delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header that hold anything, each at least `width` cells long."""
    for line, cells in islice(_lines(file, above, delimiter), 1, None):
        if any(cells[width:]):
            raise ValueError(
                f"line {line} has more cells than the header's {width}; "
                f"put quotation marks around a value that holds {delimiter!r}"
            )
        if any(cells):
            yield line, cells + [""] * (width - len(cells))


def _folded(name: str) -> str:
    return "".join(name.casefold().replace("_", "").split())


def _composed(value: Any) -> Any:
    """Accents as a keyboard types them, so that filters match."""
    if isinstance(value, list):
        return [unicodedata.normalize("NFC", v) if isinstance(v, str) else v for v in value]
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value

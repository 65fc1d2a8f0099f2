"""What the cells of a CSV file mean. A whole column is numbers, booleans, dates or text."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from proxhist_index.ingest.metadata.date_cells import DateForms


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}'’ \u00a0\u202f]\d{{3}})+"
    fraction = rf"[{decimal}]\d+"
    return re.compile(rf"[-−]?(?:(?:\d+|{grouped})(?:{fraction})?|{fraction})(?:[eE][-+]?\d\d?)?")


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}  # by decimal mark
_CODE = re.compile(r"0\d+|\d{16,}")  # a number would lose its zeros, or its last digits
_BARE_EXPONENT = re.compile(r"\d+[eE]\d+")  # programs write 12000 as 1.2E4 or 12E+3, never as 12E3
_WITH_UNIT = re.compile(r"-?[$€£¥]\s?[\d.,]+|-?[\d.,]+(?:\s?[$€£¥%]|\s\w{1,4})")
_NO_NUMBER = re.compile(r"n/?a|nan|null|none|-|[-+]?inf(?:inity)?|#[a-z/0]+[!?]?", re.IGNORECASE)
_BOOLEANS = {"true": True, "false": False}
_NUMERIC = ("whole", ".", ",", "either", "exponent")


@dataclass
class Column:
    """Shown every cell with `see`, and then told the file's decimal mark, it can `read` them."""

    name: str
    kinds: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    has_grouped_fraction: bool = False  # such as 1.299,99, which nothing but a number looks like
    _decimal: str | None = None  # set if the column is numbers
    _is_boolean: bool = False
    _dates: DateForms = field(default_factory=DateForms)

    def see(self, cell: str, line: int) -> None:
        if cell:
            kind = _kind(cell)
            self.kinds[kind] += 1
            self.has_grouped_fraction |= kind in _NUMBERS and "." in cell and "," in cell
            if kind != "missing":
                self._dates.see(cell)
            if kind not in self.examples:
                self.examples[kind] = f"line {line}, column {self.name!r}: {cell[:40]!r}"

    @property
    def is_numeric(self) -> bool:
        numbers = sum(self.kinds[kind] for kind in _NUMERIC)
        has_fractions = any(self.kinds[kind] for kind in (".", ",", "either"))
        if self.kinds["code"] or (self.kinds["exponent"] and not has_fractions):
            return False
        others = self.kinds.total() - numbers - self.kinds["missing"]
        return numbers > 0 and numbers >= others

    def settle(self, decimal: str) -> str | None:
        """Fix the column's type. Gives a warning if what looks like amounts or dates stays text."""
        self._decimal = decimal if self.is_numeric else None
        self._is_boolean = self.kinds["boolean"] == self.kinds.total()
        if cell := self._dates.doubtful:
            return (
                f"column {self.name!r}: {cell!r} could have the day or the month first, so the "
                "column stays text; write its dates as 2024-01-31 to filter by them"
            )
        strays = ["unit", "text", "boolean", *(_NUMBERS.keys() - {decimal})]
        if not self._decimal:
            strays = ["unit"] if 2 * self.kinds["unit"] > self.kinds.total() else []
        for kind in strays:
            if self.kinds[kind]:
                return f"{self.examples[kind]} is no plain number; such cells stay text"
        return None

    def read(self, cell: str) -> Any:
        """None for a cell that holds nothing."""
        if not cell or (self._decimal and _NO_NUMBER.fullmatch(cell)):
            return None
        if self._is_boolean:
            return _BOOLEANS[cell.lower()]
        if self._decimal and _NUMBERS[self._decimal].fullmatch(cell):
            digits = re.sub(rf"[^-+\deE{self._decimal}]", "", cell.replace("−", "-"))
            number = float(digits.replace(",", "."))
            if math.isfinite(number):
                return int(number) if number.is_integer() and abs(number) < 2**53 else number
        return self._dates.read(cell) or unicodedata.normalize("NFC", cell).replace("\u00a0", " ")


def decimal_mark(columns: Sequence[Column], delimiter: str) -> str:
    """The mark that the file's numbers show. `ValueError` if 1,920 could be 1.92 or 1920."""
    numeric = [column for column in columns if column.is_numeric]
    points, commas = (sum(column.kinds[mark] for column in numeric) for mark in ".,")
    decimal = "." if points >= commas else ","
    # In another column, 38,40 may be two sizes. It shows a decimal comma only between semicolons.
    is_amount = delimiter == ";" or any(column.has_grouped_fraction for column in numeric)
    is_shown = not (points and commas) and bool(points or (commas and is_amount))
    for column in numeric:
        example = column.examples.get("either", "")
        own = {mark for mark in _NUMBERS if column.kinds[mark]}
        is_plain = not (commas or delimiter == ";" or "," in example.rpartition(":")[2])
        if example and not (own == {decimal} if own else is_shown or is_plain):
            raise ValueError(
                f"{example} could be thousands or a fraction; "
                "save it without thousands separators, or with a fourth decimal"
            )
    return decimal


def _kind(cell: str) -> str:
    if _CODE.fullmatch(cell):
        return "code"
    if _BARE_EXPONENT.fullmatch(cell):
        return "exponent"
    marks = [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(cell)]
    if len(marks) == 2:
        return "either" if "." in cell or "," in cell else "whole"
    if marks:
        return marks[0]
    if cell.lower() in _BOOLEANS:
        return "boolean"
    if _NO_NUMBER.fullmatch(cell):
        return "missing"
    return "unit" if _WITH_UNIT.fullmatch(cell) else "text"

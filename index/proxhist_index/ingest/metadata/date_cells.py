"""Dates as a spreadsheet saves them. Filters compare only ISO dates, so they become those."""

from datetime import datetime
from itertools import product

_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d")
_NAMED_DAYS = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


class DateForms:
    """Shown every cell of a column, it keeps the ways of writing a day that fit them all."""

    def __init__(self) -> None:
        self._forms = [*_DAYS, *_NAMED_DAYS]
        self._doubtful: dict[tuple[str, ...], str] = {}  # a cell that two forms read differently

    def see(self, cell: str) -> None:
        if self._forms:
            readings = {form: iso for form in self._forms if (iso := _iso(cell, form))}
            self._forms = list(readings)
            for a, b in product(readings, repeat=2):
                if readings[a] != readings[b]:
                    self._doubtful.setdefault((a, b), cell)

    @property
    def doubtful(self) -> str | None:
        """A cell such as 01/02/2024, if no other shows whether the day or the month is first."""
        return next(filter(None, map(self._doubtful.get, product(self._forms, repeat=2))), None)

    def read(self, cell: str) -> str | None:
        """None unless the column is dates beyond doubt."""
        return _iso(cell, self._forms[0]) if self._forms and not self.doubtful else None


def _iso(cell: str, day: str) -> str | None:
    for time in _TIMES if ":" in cell else _TIMES[:1]:
        try:
            moment = datetime.strptime(cell, day + time)
        except ValueError:
            continue
        return moment.isoformat() if time else moment.date().isoformat()
    return None

"""ISO dates as seconds since 1970. A time without a zone counts as UTC."""

import re
from datetime import UTC, datetime, timedelta

_ISO = re.compile(
    r"\d{4}(?P<month>-\d\d(?P<day>-\d\d(?P<hour>[T ]\d\d(?P<minute>:\d\d"
    r"(?P<second>:\d\d(?P<fraction>\.\d+)?)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?)?)?",
    re.ASCII,
)
_SECONDS = {"fraction": 1e-6, "second": 1, "minute": 60, "hour": 3600, "day": 86400}


def moment(text: str) -> float | None:
    """When "2020-06", "2020-06-30" or "2020-06-30T12:00" starts; None for any other text."""
    start = _start(text) if text[4:5] == "-" else None
    return start.timestamp() if start else None


def period(text: str) -> tuple[float, float] | None:
    """When a year, month, day or time starts, and when the next one does; None for other text."""
    found, start = _ISO.fullmatch(text), _start(text)
    if not (found and start):
        return None
    for unit, seconds in _SECONDS.items():
        if found[unit]:
            return start.timestamp(), start.timestamp() + seconds
    last = start if found["month"] else start.replace(month=12)
    days = 31 if last.month == 12 else ((last + timedelta(31)).replace(day=1) - last).days
    return start.timestamp(), last.timestamp() + days * _SECONDS["day"]


def _start(text: str) -> datetime | None:
    if not _ISO.fullmatch(text):
        return None
    try:
        start = datetime.fromisoformat(text + "-01-01"[max(len(text) - 4, 0) :])
    except ValueError:  # such as a thirteenth month
        return None
    return start if start.tzinfo else start.replace(tzinfo=UTC)

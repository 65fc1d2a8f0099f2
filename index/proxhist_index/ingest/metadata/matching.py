"""Match the rows of a metadata table to files."""

# Paths stay strings, as in the listing.
# ruff: noqa: PTH100, PTH109, PTH111, PTH118, PTH120, PTH206

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from proxhist_index.ingest.metadata.tables import TableFile
from proxhist_index.ingest.report import Skipped
from proxhist_index.inputs import clean_metadata
from proxhist_plugin import UsageError
from proxhist_plugin.filters import Metadata


class MatchedTable:
    """The metadata that a table gives, by id. A key that names no file stands for an id."""

    def __init__(self, table: TableFile, paths: set[str], roots: Iterable[str]) -> None:
        self._paths, self._roots = paths, sorted({*roots, os.getcwd()})
        self._home = os.path.dirname(os.path.abspath(table.path))
        self._lines: dict[str, tuple[int, str]] = {}
        self.values: dict[str, Metadata] = {}
        self._unmatched: list[tuple[int, Skipped]] = []
        repeats = []
        for line, key, values in table:
            found = self._find(key) if key else []
            if len(found) > 1:
                self._miss(line, key, f"could be {found[0]} or {found[1]}; give more of the path")
            elif not key or "\0" in key:
                self._miss(line, key, "the row has no path")
            else:
                id_ = found[0] if found else key
                if id_ in self._lines:
                    repeats.append(
                        f"line {line} names the file of line {self._lines[id_][0]} again"
                    )
                self._lines[id_] = line, key
                self.values[id_] = self.values.get(id_, {}) | _checked(values, table, line)
        more = f" (and {len(repeats) - 1:,} more such lines)" if len(repeats) > 1 else ""
        self.warnings = table.warnings + [
            f"{table.path}: {repeat}{more}; the later line wins" for repeat in repeats[:1]
        ]

    def unmatched(self, without_row: Iterable[str]) -> list[Skipped]:
        for id_ in without_row:
            reason = "the file was skipped" if id_ in self._paths else "no such picture is indexed"
            self._miss(*self._lines[id_], reason)
        return [skipped for _, skipped in sorted(self._unmatched, key=lambda entry: entry[0])]

    def _miss(self, line: int, key: str, reason: str) -> None:
        self._unmatched.append((line, Skipped(key, f"line {line}: {reason}")))

    def _find(self, key: str) -> list[str]:
        """From the table's folder; else from a named or the current one; else by its ending."""
        if (path := os.path.normpath(os.path.join(self._home, key))) in self._paths:
            return [path]
        ending = os.path.normpath(_plain(os.path.expanduser(key) if key[:2] == "~/" else key))
        for bases in ([self._home], self._roots):
            joined = {os.path.normpath(os.path.join(_plain(base), ending)) for base in bases}
            if found := sorted(path for name in joined for path in self._by_ending.get(name, ())):
                return found
        return self._by_ending.get(ending, [])

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        endings = defaultdict(list)
        for path in sorted(self._paths):
            names = _plain(path).split(os.sep)
            for start in range(len(names)):
                endings[os.sep.join(names[start:])].append(path)
        return endings


def _checked(values: Metadata, table: TableFile, line: int) -> Metadata:
    try:
        return clean_metadata(values)
    except UsageError as error:
        raise UsageError(f"{table.path}: line {line}: {error}") from error


def _plain(path: str) -> str:
    """One spelling for Windows' and others' separators, and for macOS' and others' accents."""
    return unicodedata.normalize("NFC", path).replace("\\", "/").replace("/", os.sep)

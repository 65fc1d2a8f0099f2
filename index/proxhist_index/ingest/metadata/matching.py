"""Match the rows of a metadata table to files."""

# Paths stay strings, as in the listing.
# ruff: noqa: PTH100, PTH109, PTH111, PTH117, PTH118, PTH120, PTH206

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cached_property

from proxhist_index.ingest.metadata.tables import TableFile
from proxhist_index.ingest.report import Skipped
from proxhist_index.ingest.sources.folders.listing import Listing
from proxhist_index.inputs import clean_metadata
from proxhist_plugin import UsageError
from proxhist_plugin.filters import Metadata


class MatchedTable:
    """The metadata that a table gives, by id. A key that names no file stands for an id."""

    def __init__(self, table: TableFile, listing: Listing, stored: Set[str]) -> None:
        self._listing, self._stored = listing, stored
        self._home = os.path.dirname(os.path.abspath(table.path))
        self._lines: dict[str, tuple[int, str]] = {}
        self.values: dict[str, Metadata] = {}
        self._unmatched: list[tuple[int, Skipped]] = []
        repeats = []
        rows = list(table)
        # A table that names files from its own folder is about that folder, and no other shop's.
        is_local = any(self._from_home(row.key) for row in rows if not os.path.isabs(row.key))
        self._scope = os.path.join(self._home, "") if is_local else ""
        for line, key, values in rows:
            found = (self._from_home(key) or self._find(key)) if key else []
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
            reason = (
                "the file was skipped"
                if id_ in self._listing.files
                else "no such picture is indexed"
            )
            self._miss(*self._lines[id_], reason)
        return [skipped for _, skipped in sorted(self._unmatched, key=lambda entry: entry[0])]

    def _miss(self, line: int, key: str, reason: str) -> None:
        self._unmatched.append((line, Skipped(key, f"line {line}: {reason}")))

    def _from_home(self, key: str) -> list[str]:
        """An absolute path, or one from the table's folder, may name any stored row."""
        path = os.path.normpath(os.path.join(self._home, _expanded(key)))
        return [path] if path in self._listing.files or path in self._stored else []

    def _find(self, key: str) -> list[str]:
        """Among this run's files: from the table's, a named or the current folder, or by ending."""
        ending, paths = os.path.normpath(_plain(_expanded(key))), self._by_ending
        for bases in ([self._home], {*self._listing.roots, os.getcwd()}):
            joined = {os.path.normpath(os.path.join(_plain(base), ending)) for base in bases}
            found = sorted(path for name in joined for path in paths.get(name, ()))
            if found := [p for p in found if p.startswith(self._scope) or os.path.isabs(ending)]:
                return found
        return [path for path in paths.get(ending, ()) if path.startswith(self._scope)]

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        roots = tuple(os.path.join(root, "") for root in self._listing.roots)
        below = (path for path in self._stored if path.startswith(roots))
        endings = defaultdict(list)
        for path in sorted({*self._listing.files, *below}):
            names = _plain(path).split(os.sep)
            for start in range(len(names)):
                endings[os.sep.join(names[start:])].append(path)
        return endings


def _expanded(key: str) -> str:
    return os.path.expanduser(key) if key[:2] == "~/" else key


def _checked(values: Metadata, table: TableFile, line: int) -> Metadata:
    try:
        return clean_metadata(values)
    except UsageError as error:
        raise UsageError(f"{table.path}: line {line}: {error}") from error


def _plain(path: str) -> str:
    """One spelling for Windows' and others' separators, and for macOS' and others' accents."""
    return unicodedata.normalize("NFC", path).replace("\\", "/").replace("/", os.sep)

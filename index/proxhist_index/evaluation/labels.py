"""Which picture belongs to which class."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from proxhist_index.ingest.metadata.tables import TableFile
from proxhist_index.ingest.sources.folders.listing import PathLike, absolute, list_paths
from proxhist_plugin import ProxhistError, UsageError

LABEL_COLUMNS = ("label", "class", "category")

Labels = dict[str, str]  # by absolute path
Reasons = dict[str, str]


def read_labels(source: PathLike) -> tuple[Labels, Reasons]:
    """The labelled files of a folder or a table, sorted by path, and those left out."""
    path = Path(absolute(source))
    if not path.exists():
        raise ProxhistError(f"{path}: there is no such folder or table")
    labels, skipped = _from_folders(path) if path.is_dir() else _from_table(path)
    return {file: labels[file] for file in sorted(labels, key=Path)}, skipped


def check_classes(source: PathLike, labels: Iterable[str], skipped: Reasons) -> None:
    """Refuse a set on which every ranking would be as good as any other."""
    sizes = Counter(labels).values()
    if len(sizes) < 2 or max(sizes) < 2:
        lack = "at least two classes" if len(sizes) < 2 else "a class of at least two pictures"
        message = f"{source}: an evaluation needs {lack}, as CLASS/FILE or in a table"
        if skipped:
            file, reason = next(iter(skipped.items()))
            message += f"; {len(skipped):,} files were skipped, such as {file}: {reason}"
        raise ProxhistError(message)


def _from_folders(root: Path) -> tuple[Labels, Reasons]:
    # The walk follows a link to a folder only if it is named, and a class may well be one.
    links = [link for link in root.glob("[!.]*") if link.is_symlink() and link.is_dir()]
    listing = list_paths([*links, root])
    labels, skipped = {}, {item.path: item.reason for item in listing.skipped}
    for file in sorted(listing.files):
        label, *below = Path(file).relative_to(root).parts
        if below:
            labels[file] = label
        else:
            skipped[file] = "it lies in no class's folder"
    return labels, skipped


def _from_table(table: Path) -> tuple[Labels, Reasons]:
    """Relative paths start at the table's folder."""
    labels: Labels = {}
    skipped = {}
    for line, key, values in TableFile(table, text=LABEL_COLUMNS):
        cells = {name.casefold(): value for name, value in values.items()}
        column = next((name for name in LABEL_COLUMNS if name in cells), None)
        if column is None:
            raise UsageError(f"{table}: no column is named {' or '.join(map(repr, LABEL_COLUMNS))}")
        file = absolute(table.parent / key) if key else f"{table}, line {line}"
        if not key or cells[column] is None:
            skipped[file] = f"its row has no {'label' if key else 'path'}"
        elif labels.setdefault(file, str(cells[column])) != str(cells[column]):
            raise UsageError(f"{table}: line {line}: {key} has two labels; a picture takes one")
    return labels, {file: reason for file, reason in skipped.items() if file not in labels}

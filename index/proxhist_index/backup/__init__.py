"""Export, import and copy: whole collections move without a picture being read."""

from proxhist_index.backup.transfer import (
    ExportReport,
    TransferReport,
    copy_collection,
    export_collection,
    import_collection,
)

__all__ = [
    "ExportReport",
    "TransferReport",
    "copy_collection",
    "export_collection",
    "import_collection",
]

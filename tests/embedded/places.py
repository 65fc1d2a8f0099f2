"""A place that cannot be written to."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def read_only_copy(folder):
    """Permissions do not bind root, who therefore becomes nobody for a while."""
    root = os.getuid() == 0
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder, scratch, dirs_exist_ok=True))
        for path in [copy, *copy.rglob("*")]:
            path.chmod(0o555)
        try:
            if root:
                os.setresuid(65534, 65534, 0)
            yield copy
        finally:
            if root:
                os.setresuid(0, 0, 0)

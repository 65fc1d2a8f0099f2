"""From a row back to its file on this computer."""

from proxhist_index.ingest.stamps import digest_of
from proxhist_plugin.loading.formats import Refusal
from proxhist_plugin.loading.sources import open_picture


def current_digest(path: str) -> str | None:
    """None if the file cannot be read, and "" if it is no picture."""
    try:
        with open_picture(path) as file:
            return digest_of(file)
    except OSError:
        return None
    except Refusal:
        return ""

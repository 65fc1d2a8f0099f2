"""Read a file once, for both its digest and its descriptor."""

import io
import time
from collections.abc import Container
from dataclasses import dataclass

from proxhist_index.sync.stamps import changed_at, digest_of
from proxhist_plugin import Extractor, ImageError
from proxhist_plugin.loading.formats import Refusal
from proxhist_plugin.loading.sources import image_error, open_picture

_FINE_TICK, _COARSE_TICK = 0.02, 2.0  # seconds; FAT has the coarse one


@dataclass(frozen=True, slots=True)
class Reading:
    path: str
    state: str  # from before the file was read, so that a change meanwhile shows in the next run
    digest: str
    descriptor: bytes | None  # None if the collection has one for this digest


@dataclass(frozen=True, slots=True)
class Failure:
    path: str
    state: str
    reason: str
    is_lasting: bool  # the content is at fault


def read(fex: Extractor, path: str, state: str, known: Container[str]) -> Reading | Failure:
    """Content whose digest is `known` is not decoded."""
    _let_clock_tick(changed_at(state))
    try:
        with open_picture(path) as file:
            digest = digest_of(file)
            source = file.getvalue() if isinstance(file, io.BytesIO) else path
        descriptor = None if digest in known else fex.extract(source).to_bytes()
    except ImageError as error:
        return Failure(path, state, error.reason, isinstance(error.__cause__, Refusal))
    except (OSError, MemoryError, Refusal) as error:
        return Failure(path, state, image_error(path, error).reason, isinstance(error, Refusal))
    return Reading(path, state, digest, descriptor)


def current_digest(path: str) -> str | None:
    """None if the file cannot be read, and "" if it is no picture."""
    try:
        with open_picture(path) as file:
            return digest_of(file)
    except OSError:
        return None
    except Refusal:
        return ""


def _let_clock_tick(changed: int) -> None:
    """A second write within one tick of the file system's clock leaves the state as it was."""
    tick = _FINE_TICK if changed % 10**9 else _COARSE_TICK
    if 0 <= (age := time.time() - changed / 1e9) < tick:
        time.sleep(tick - age)

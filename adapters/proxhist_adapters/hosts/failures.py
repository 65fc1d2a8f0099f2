"""A host's failures, as one-line errors that name the host and show no secret."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import quote

from proxhist_plugin import CollectionError, ProxhistError

T = TypeVar("T")

REPORTING = ContextVar("reporting", default=False)  # true within `FailureReporter.run`

_LONGEST_CAUSE = 400  # characters; some hosts quote the whole request


@dataclass(frozen=True)
class FailureReporter:
    """Runs the calls into one host, and turns what they raise into `CollectionError`s."""

    title: str
    location: str
    secrets: Sequence[str] = field(repr=False)

    def run(self, action: Callable[[], T]) -> T:
        outside = REPORTING.set(True)
        try:
            return action()
        except ProxhistError:
            raise
        except Exception as error:
            cause = str(error) or type(error).__name__
        finally:
            REPORTING.reset(outside)
        for secret in sorted(self.secrets, key=len, reverse=True):
            for spelling in (secret, quote(secret, safe=""), repr(secret)[1:-1]):
                cause = cause.replace(spelling, "***")
        # Raised outside the handler, so that the host's own exception is not even its context.
        cause = " ".join(cause.split())[:_LONGEST_CAUSE]
        raise CollectionError(f"{self.title} at {self.location} failed: {cause}")

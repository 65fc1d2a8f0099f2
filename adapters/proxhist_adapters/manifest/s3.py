"""Read pictures from S3 and whatever speaks its protocol, through fsspec's s3fs."""

import os.path
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from proxhist_plugin import ImageError, MissingExtraError

try:
    from botocore.exceptions import ClientError, NoCredentialsError, ParamValidationError
    from fsspec.asyn import sync
    from s3fs import S3FileSystem
except ImportError as error:
    raise MissingExtraError("Reading s3://", "s3") from error

T = TypeVar("T")

MAX_BYTES = 2**30
RETRY_SECONDS = (0.25, 1.0, 4.0)
GIVE_UP_AFTER = 64  # objects of one bucket that fail in a row

_KEYS_WORTH_A_PAGE = 64  # a page of a listing costs about as much as this many HEAD requests
# Errors that every object of a bucket gets alike.
_BUCKET_CODES = {"NoSuchBucket", "InvalidAccessKeyId", "SignatureDoesNotMatch", "AllAccessDisabled"}
_BUCKET_CODES |= {"ExpiredToken", "InvalidToken", "TokenRefreshRequired", "RequestTimeTooSkewed"}
# Errors that botocore would retry, though their status may be 400. KMS throttles with one.
_PASSING_CODE = re.compile(r"Throttl|LimitExceeded|SlowDown|RequestTimeout|PriorRequest")


class Objects:
    """One run's connection. Thread-safe. Whatever cannot be fetched is an `ImageError`."""

    def __init__(self, connections: int, options: dict[str, Any] | None = None) -> None:
        # Retries are made here, where a download that breaks off is seen too.
        config = {"max_pool_connections": connections, "retries": {"total_max_attempts": 1}}
        options = dict(options or {})
        options["config_kwargs"] = config | options.get("config_kwargs", {})
        self._fs = S3FileSystem(**options)
        self._fs.retries = 1
        self._failures: Counter[str] = Counter()
        self.given_up: dict[str, str] = {}  # why, by bucket

    def read(self, uri: str) -> tuple[str, bytes]:
        """An object's ETag and content, from one request, so that they belong together."""

        def download(bucket: str, key: str) -> tuple[str, bytes]:
            response = self._fs.call_s3("get_object", Bucket=bucket, Key=key)
            try:
                if response["ContentLength"] > MAX_BYTES:
                    raise ImageError(uri, f"larger than the limit of {MAX_BYTES >> 20:,} MiB")
                return response["ETag"], sync(self._fs.loop, response["Body"].read)
            finally:
                self._fs.loop.call_soon_threadsafe(response["Body"].close)

        return self._retrying(uri, download)

    def etag(self, uri: str) -> str:
        def head(bucket: str, key: str) -> str:
            try:
                return self._fs.call_s3("head_object", Bucket=bucket, Key=key)["ETag"]
            except OSError as error:
                if _code(error) not in ("400", "403"):
                    raise
            # The answer to HEAD has no body to say whether the object or the credentials are bad.
            response = self._fs.call_s3("get_object", Bucket=bucket, Key=key, Range="bytes=0-0")
            self._fs.loop.call_soon_threadsafe(response["Body"].close)
            return response["ETag"]

        return self._retrying(uri, head)

    def listed_etags(self, uris: Iterable[str]) -> dict[str, str]:
        """The ETags of those objects that a listing gives more cheaply than `etag` would."""
        by_bucket = defaultdict(set)
        for bucket, key in map(_split, uris):
            by_bucket[bucket].add(key)
        etags = {}
        for bucket in by_bucket.keys() - self.given_up.keys():
            with suppress(Exception):  # listing takes a right that reading does not
                for key, etag in self._list(bucket, sorted(by_bucket[bucket])):
                    etags[f"s3://{bucket}/{key}"] = etag
        return etags

    def _list(self, bucket: str, keys: list[str]) -> Iterator[tuple[str, str]]:
        passed = len(keys)
        while min(passed, len(keys)) >= _KEYS_WORTH_A_PAGE:
            page = self._fs.call_s3(
                "list_objects_v2",
                Bucket=bucket,
                Prefix=os.path.commonprefix(keys),  # noqa: RUF071 (S3's prefixes go by character)
                StartAfter=keys[0][:-1],
            ).get("Contents", [])
            etags = {item["Key"]: item["ETag"] for item in page}
            yield from ((key, etags[key]) for key in keys if key in etags)
            last = max(etags, default="")
            rest = [key for key in keys if key > last]
            passed, keys = len(keys) - len(rest), rest

    def _retrying(self, uri: str, request: Callable[[str, str], T]) -> T:
        bucket, key = _split(uri)
        for wait in (*RETRY_SECONDS, 0):
            if bucket in self.given_up:
                raise ImageError(uri, f"not tried, since {self.given_up[bucket]}")
            try:
                result = request(bucket, key)
            except ImageError:
                raise
            except Exception as error:  # s3fs passes on the errors of botocore and aiohttp too
                reason = " ".join(str(error).split()) or type(error).__name__
                if _is_about_the_object(error):
                    self._failures[bucket] = 0
                    missing = isinstance(error, FileNotFoundError)
                    raise ImageError(uri, "no such object" if missing else reason) from error
                if isinstance(error, NoCredentialsError) or _code(error) in _BUCKET_CODES:
                    self.given_up[bucket] = f"the bucket cannot be read: {reason}"
                    break
                time.sleep(wait * random.uniform(0.5, 1))
            else:
                self._failures[bucket] = 0
                return result
        self._failures[bucket] += 1
        if self._failures[bucket] >= GIVE_UP_AFTER:
            self.given_up[bucket] = f"{GIVE_UP_AFTER} fetches in a row failed: {reason}"
        raise ImageError(uri, f"cannot be fetched: {reason}")


def _split(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


def _answer(error: Exception) -> dict[str, Any]:
    return error.__cause__.response if isinstance(error.__cause__, ClientError) else {}


def _code(error: Exception) -> str | None:
    return _answer(error).get("Error", {}).get("Code")


def _is_about_the_object(error: Exception) -> bool:
    """Whether asking again for this object would get the same refusal, and for others would not."""
    status = _answer(error).get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    refused = 400 <= status < 500 and status != 429
    lasting = _code(error) not in _BUCKET_CODES and not _PASSING_CODE.search(_code(error) or "")
    return isinstance(error, ParamValidationError) or (refused and lasting)

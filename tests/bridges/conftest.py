import logging
import os
import re
import threading
from collections import Counter
from pathlib import Path
from uuid import uuid4

import pytest
from PIL import Image

from pictures import photo

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="session")
def descriptors(fex):
    return [fex.extract(photo(seed)) for seed in range(24)]


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """Work in a folder that holds photos/0.png to photos/11.png, which are `photo(0)` and on."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    paths = [f"photos/{seed}.png" for seed in range(12)]
    for seed, path in enumerate(paths):
        Image.fromarray(photo(seed)).save(path, compress_level=1)
    return paths


@pytest.fixture(scope="session")
def example():
    """The code blocks of one language under one heading of a docs page."""

    def blocks(page, heading, language="python"):
        text = (DOCS / page).read_text()
        section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##+ |\Z)", text, re.M | re.S)[1]
        found = re.findall(rf"^```{language}\n(.*?)^```", section, re.M | re.S)
        assert found
        return found

    return blocks


@pytest.fixture
def postgres():
    pytest.importorskip("psycopg")
    return os.environ.get("PROXHIST_TEST_POSTGRES") or pytest.skip("run .ci/servers start DIR")


class S3:
    """moto's S3 behind a front that counts requests, and can be told to spoil them."""

    def __init__(self, app):
        self.app = app
        self.requests = Counter()
        self.spoil = lambda kind, path: None  # gives a status, (status, S3's code), "cut" or None

    def __call__(self, environ, start_response):
        path = environ["PATH_INFO"]
        kind = "LIST" if "list-type" in environ["QUERY_STRING"] else environ["REQUEST_METHOD"]
        self.requests[kind] += 1
        fault = self.spoil(kind, path)
        if fault is None:
            return self.app(environ, start_response)
        if fault == "cut":
            return [b"".join(self.app(environ, start_response))[:100]]
        status, code = fault if isinstance(fault, tuple) else (fault, None)
        error = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"
        body = error.encode() if code and kind != "HEAD" else b""
        start_response(status, [("Content-Length", str(len(body)))])
        return [body]

    def put(self, key, data):
        self.client.put_object(Bucket=self.bucket, Key=key, Body=data)
        return f"s3://{self.bucket}/{key}"


@pytest.fixture(scope="session")
def s3_server():
    pytest.importorskip("s3fs")
    moto = pytest.importorskip("moto.server")
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    front = S3(moto.create_backend_app("s3"))
    server = make_server("127.0.0.1", 0, front, threaded=True)
    front.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield front
    server.shutdown()


@pytest.fixture
def s3(s3_server, monkeypatch):
    """An empty bucket, and an environment in which S3 means this server and nothing else."""
    import boto3

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": s3_server.url,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("proxhist_adapters.manifest.s3.RETRY_SECONDS", (0, 0, 0))
    s3_server.spoil = lambda kind, path: None
    s3_server.client = boto3.client("s3", endpoint_url=s3_server.url)
    s3_server.bucket = uuid4().hex
    s3_server.client.create_bucket(Bucket=s3_server.bucket)
    s3_server.requests.clear()
    return s3_server

"""The examples in the docs, run as they stand but for the servers' addresses."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def code(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


@pytest.mark.parametrize("host", ["lancedb", "pgvector", "qdrant", "chroma", "milvus"])
def test_the_example_on_each_host(host, host_url, name, tmp_path, monkeypatch, capsys):
    url, program = host_url(host), code("hosts/README.md") + code(f"hosts/{host}.md")
    monkeypatch.chdir(tmp_path)
    program = re.sub(r'\w+://[^"]*127\.0\.0\.1[^"]*', url, program)
    program = re.sub(r"(Collection\.open\([^)]*)", rf"\1, collection={name!r}", program)
    exec(program, {})
    assert capsys.readouterr().out.split() == re.findall(r"print\(.*# (\w+)", program) != []


_names = {"__name__": __name__}
exec(code("writing-a-store.md"), _names)
TestMemoryStore = _names["TestMemoryStore"]

"""run.py, in a folder of its own, with the programs that it starts recorded and not run."""

import runpy
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[2] / "run.py", tmp_path)
    (tmp_path / "pyproject.toml").write_text("one")
    script = runpy.run_path(str(tmp_path / "run.py"))

    def started(*arguments, failing=None):
        steps = []

        def call(command, **_):
            steps.append(f"pip {command[-1]}" if command[2] == "pip" else command[2])
            script["PYTHON"].parent.mkdir(parents=True, exist_ok=True)
            script["PYTHON"].touch()
            return int(command[2] == failing)

        monkeypatch.setattr(subprocess, "call", call)
        return script["main"](list(arguments)), steps

    return started


def test_it_installs_only_what_is_missing(run, tmp_path):
    assert run("demo") == (0, ["venv", "pip .", "proxhist_adapters"])
    assert run("demo") == (0, ["proxhist_adapters"])
    assert run("test") == (0, ["pip .[test]", "pytest"])
    assert run("demo") == (0, ["proxhist_adapters"])
    assert run("test", failing="pytest") == (1, ["pytest"])
    (tmp_path / "pyproject.toml").write_text("two")
    assert run("test") == (0, ["pip .[test]", "pytest"])


def test_an_install_that_failed_is_made_again(run):
    with pytest.raises(SystemExit, match="failed"):
        run("demo", failing="pip")
    assert run("demo") == (0, ["ensurepip", "pip .", "proxhist_adapters"])


def test_a_wrong_call_installs_nothing(run):
    assert run("dance") == (2, [])

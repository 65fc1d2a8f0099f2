"""What every command shares: exit statuses, pipes, odd file names and a quick start."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from proxhist_adapters.cli.commands import info
from proxhist_adapters.cli.console import Block, Console
from proxhist_adapters.common.text import printable

PROXHIST = [sys.executable, "-m", "proxhist_adapters"]


def test_version(cli):
    assert cli("--version")[:2] == (0, f"proxhist {version('proxhist')}\n")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *PROXHIST[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "search" in done.stdout
    assert "argparse" in imported
    assert not imported & {"numpy", "numba", "faiss", "PIL", "pluggy", "fastapi", "tqdm"}


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (MemoryError(), 1, "out of memory"),
        (PermissionError(13, "Permission denied", "a\nb"), 1, "a\\nb: Permission denied"),
    ],
)
def test_a_failure_is_one_line(cli, monkeypatch, error, status, message):
    def fail(args, console):
        raise error

    monkeypatch.setattr(info, "run", fail)
    assert cli("info", "--db", "any") == (status, "", f"proxhist: {message}\n")


def test_printable_escapes_only_what_a_terminal_would_obey():
    assert printable("é 猫 \\ a\tb") == "é 猫 \\ a\tb"
    assert printable("\x1b[2J\r\n\x9b\u202e\udce9\ud800") == r"\x1b[2J\r\n\x9b\u202e\xe9\ud800"


def test_color_shows_only_in_a_terminal(capsys, monkeypatch):
    def shown():
        Console(as_json=False).result(None, lambda: [[Block("#ff0010"), "\x1b[0m"]])
        return capsys.readouterr().out

    monkeypatch.delenv("NO_COLOR", raising=False)
    assert shown() == "\\x1b[0m\n"
    monkeypatch.setattr(Console, "is_terminal", True)
    assert shown() == "\x1b[48;2;255;0;16m  \x1b[0m\\x1b[0m\n"
    monkeypatch.setenv("NO_COLOR", "1")
    assert shown() == "\\x1b[0m\n"


def test_a_pipe_gets_one_path_a_line_in_the_bytes_of_its_name(gallery, collection):
    collection.search(gallery.odd)  # compiled here, so that the command has nothing to announce
    command = [*PROXHIST, "search", gallery.odd, "--db", gallery.db, "-k", "2"]
    done = subprocess.run(command, capture_output=True, check=True)
    first, _ = done.stdout.splitlines()
    assert first == os.fsencode(gallery.odd).replace(b"\x1b", rb"\x1b").replace(b"\n", rb"\n")
    assert done.stderr == b""


def test_a_reader_that_has_left_is_no_error(gallery):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*PROXHIST, "info", "--db", gallery.db]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert b"Error" not in done.stderr
    assert done.returncode == (1 if os.name == "nt" else 141)


def test_compiling_is_announced_once_and_only_when_it_happens(tmp_path):
    script = tmp_path / "first_run.py"
    script.write_text(
        "from proxhist_adapters.cli import main\n"
        "from proxhist_adapters.cli.commands import info\n"
        "from proxhist_plugin.compiled import kernel\n"
        "one = kernel(lambda: 1)\n"
        "two = kernel(lambda: 2)\n"
        "info.run = lambda args, console: print(one() + two())\n"
        "main()\n"
    )
    command = [sys.executable, script, "info", "--db", "any"]
    first, second = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert first.stdout == second.stdout == "3\n"
    assert first.stderr.count("compiling") == 1
    assert second.stderr == ""

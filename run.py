#!/usr/bin/env python3
"""Set proxhist up in .venv, then run its demo or its tests. Needs only Python 3.11 or later.

usage: python3 run.py demo [demo arguments]
       python3 run.py test [pytest arguments]
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def step(about: str, *command: "str | Path") -> None:
    """Run one step of the setup, keeping standard output for the demo or the tests."""
    print(f"run.py: {about}", file=sys.stderr, flush=True)
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit(f"run.py: {about} failed; mend the cause above and run this again")


def install(target: str) -> None:
    """Install `target`, unless an install of it, for this folder and pyproject.toml, finished."""
    project = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    state = hashlib.sha256(project).hexdigest()
    stamp = VENV / "proxhist-installed.txt"
    done = stamp.read_text().split() if stamp.exists() and PYTHON.exists() else []
    if done[:1] == [state] and (target == "." or target in done):  # every extra includes "."
        return
    stamp.unlink(missing_ok=True)
    if not PYTHON.exists():  # it may be a link to a Python that is gone, which venv would keep
        step("making .venv", sys.executable, "-m", "venv", "--clear", VENV)
    elif not done:  # making it may have been cut short before pip was in it
        step("checking .venv", PYTHON, "-m", "ensurepip")
    pip = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    step("installing proxhist and its libraries into .venv", *pip, "--editable", target)
    stamp.write_text(f"{state} {target}\n")


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before anything checks
        sys.exit(f"run.py: proxhist needs Python 3.11 or later, not {sys.version.split()[0]}")
    if arguments[:1] == ["demo"]:
        install(".")
        return subprocess.call([PYTHON, "-m", "proxhist_adapters", *arguments])
    if arguments[:1] == ["test"]:
        install(".[test]")
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    print(__doc__, file=sys.stderr)
    return 0 if arguments in (["-h"], ["--help"]) else 2


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)

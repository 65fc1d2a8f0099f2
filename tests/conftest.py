import os
import sys
import traceback

import pytest
from hypothesis import settings
from numba.core import event

from proxhist_adapters.cli import main
from proxhist_index import Collection
from proxhist_plugin import get_extractor

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def fex():
    return get_extractor()


@pytest.fixture
def empty(tmp_path):
    with Collection.open(tmp_path / "db") as collection:
        yield collection


@pytest.fixture
def cli(capsys):
    """Run `proxhist` in this process; gives its exit status, standard output and standard error."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


class LateCompiles(event.Listener):
    """Notes each kernel that the product itself calls and `proxhist compile` has not compiled."""

    def __init__(self):
        self.kernels = set()

    def on_start(self, started):
        modules = [
            f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(sys._getframe(1))
        ]
        callers = [name for name in modules if name != "proxhist_plugin.compiled"]
        outside = (name for name in callers if not name.startswith(("numba", "contextlib")))
        function = started.data["dispatcher"].py_func
        if "numba.core.compiler" not in modules and next(outside).startswith("proxhist"):
            self.kernels.add(f"{function.__module__}.{function.__name__}{started.data['args']}")

    def on_end(self, ended):
        pass


LATE = LateCompiles()
if os.environ.get("PROXHIST_TEST_COMPILED"):
    event.register("numba:compile", LATE)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    faults = [f"`proxhist compile` missed {kernel:.300}" for kernel in sorted(LATE.kernels)]
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        faults.append("In CI a skipped test is a failure.")
    for fault in faults:
        reporter.write_line(f"\n{fault}", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

import os
import shutil
import subprocess
import sys

import pytest

from proxhist_plugin.support.kernel_cache import cache_on_disk

HEAD = "from proxhist_plugin.compiled import kernel\n"
CALLER = HEAD + "from toy.callee import inner\n@kernel\ndef outer():\n    return inner()\n"
CALLEE = HEAD + "@kernel\ndef inner():\n    return {}\n"
NO_ROOM = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
SCRIPT = """
from numba.core import event
from toy.caller import outer
with event.install_recorder("numba:compile") as compiled:
    print(outer(), int(not compiled.buffer))
"""


@pytest.fixture
def toy(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE.format(1))
    return package


def run(toy):
    """The kernel's result, and whether it came from the cache."""
    environment = {**os.environ, "XDG_CACHE_HOME": str(toy.parent / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-c", SCRIPT]
    return subprocess.check_output(command, cwd=toy.parent, env=environment, text=True).split()


def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(toy):
    assert [run(toy), run(toy)] == [["1", "0"], ["1", "1"]]
    (toy / "callee.py").write_text(CALLEE.format(2))
    assert run(toy) == ["2", "0"]


def test_an_install_that_cannot_be_written_to_caches_in_the_users_folder(toy):
    (toy / "__pycache__").touch()  # stops root too
    assert [run(toy), run(toy)] == [["1", "0"], ["1", "1"]]


def test_kernels_run_with_no_place_for_a_cache(toy):
    (toy / "__pycache__").touch()
    (toy.parent / "cache").touch()
    assert run(toy) == ["1", "0"]


def test_an_edit_that_no_kernel_uses_compiles_nothing(toy):
    run(toy)
    (toy / "other.py").write_text("VALUE = 1")
    assert run(toy) == ["1", "1"]


def test_a_kernel_is_compiled_again_when_an_imported_constant_has_changed(toy):
    (toy / "callee.py").write_text("from toy.other import VALUE\n" + CALLEE.format("VALUE"))
    for value in ("1", "22"):
        (toy / "other.py").write_text(f"VALUE = {value}")
        assert run(toy) == [value, "0"]


@pytest.mark.parametrize("length", [0, 500])
def test_a_cut_cache_file_is_written_again(toy, length):
    run(toy)
    for file in toy.rglob("*.kernel"):
        file.write_bytes(file.read_bytes()[:length])
    assert [run(toy), run(toy)] == [["1", "0"], ["1", "1"]]


def test_kernels_run_when_the_cache_is_full(toy):
    (toy / "__init__.py").write_text(NO_ROOM)
    assert [run(toy), run(toy)] == [["1", "0"], ["1", "0"]]


def test_a_numba_without_the_private_field_is_refused():
    with pytest.raises(ImportError, match="upgrade proxhist"):
        cache_on_disk(object())


def test_an_install_that_was_compiled_then_moved_and_closed_to_writing_compiles_nothing(toy):
    run(toy)
    moved = shutil.copytree(toy, toy.parent / "image" / "toy", copy_function=shutil.copy)
    (moved.parent / "cache").touch()
    (moved / "__init__.py").write_text(NO_ROOM)
    assert run(moved) == ["1", "1"]

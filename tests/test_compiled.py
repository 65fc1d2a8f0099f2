import os
import subprocess
import sys

import pytest

from proxhist_plugin.support.kernel_cache import cache_on_disk

HEAD = "from proxhist_plugin.compiled import kernel\n"
CALLER = HEAD + "from toy.callee import inner\n@kernel\ndef outer():\n    return inner()\n"
CALLEE = HEAD + "@kernel\ndef inner():\n    return {}\n"
SCRIPT = "from toy.caller import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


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


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_an_empty_cache_file_is_written_again(toy, pattern):
    run(toy)
    for file in toy.rglob(pattern):
        file.write_bytes(b"")
    assert [run(toy), run(toy)] == [["1", "0"], ["1", "1"]]


def test_kernels_run_when_the_cache_is_full(toy):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    (toy / "__init__.py").write_text(limit)
    assert [run(toy), run(toy)] == [["1", "0"], ["1", "0"]]


def test_a_numba_without_the_private_field_is_refused():
    with pytest.raises(ImportError, match="could run stale code"):
        cache_on_disk(object())

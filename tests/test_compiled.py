import os
import subprocess
import sys

import pytest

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

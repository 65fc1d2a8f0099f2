"""Finding extractors, among plugins that may be broken or may clash."""

import json
import subprocess
import sys
import types

import pluggy
import pytest

from pictures import photo
from proxhist_index import Collection, builtin
from proxhist_plugin import (
    PluginError,
    classic,
    get_extractor,
    hookimpl,
    hookspecs,
    list_extractors,
)
from proxhist_plugin.classic import HsvHistogram

OFFER = """
from proxhist_plugin import hookimpl
from proxhist_plugin.classic import HsvHistogram

class Mine(HsvHistogram):
    name = {!r}

@hookimpl
def proxhist_extractors():
    return [Mine]
"""
HOOK = "from proxhist_plugin import hookimpl\n@hookimpl\ndef proxhist_extractors({}):\n    {}\n"
BROKEN = {
    "import": ("import a_library_that_is_missing", "a_library_that_is_missing"),
    "syntax": ("def (", "SyntaxError"),
    "exit": ("raise SystemExit('needs a GPU')", "needs a GPU"),
    "signature": (HOOK.format("surprise", "return []"), "surprise"),
    "hook": (HOOK.format("", "raise RuntimeError('no\\nlicense')"), "no license"),
    "no class": (HOOK.format("", "return [3]"), ""),
    "no extractor": (HOOK.format("", "return [type('X', (), {'name': 'extra'})]"), ""),
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay out a package as pip does, with the entry point `extra`."""

    def lay_out(source):
        (tmp_path / "extra_plugin.py").write_text(source)
        info = tmp_path / "extra_plugin-2.5.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: extra-plugin\nVersion: 2.5\n")
        (info / "entry_points.txt").write_text("[proxhist]\nextra = extra_plugin\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield lay_out
    sys.modules.pop("extra_plugin", None)


def test_the_built_in_extractors_are_listed():
    listed = {info.name: info for info in list_extractors() if info.package == "proxhist"}
    assert {name: set(info.capabilities) for name, info in listed.items()} == {
        "proxhist": {"penalties", "colors", "matches"},
        "proxhist-2009": {"penalties", "matches"},
        **{
            name: set()
            for name in ["correlogram", "auto-correlogram", "mpeg7-dcd", "hsv-histogram"]
        },
    }
    for name, info in listed.items():
        assert info.error is None and info.version
        assert info.summary_length == get_extractor(name).summary_length


def test_listing_runs_no_kernel():
    script = """
from proxhist_plugin import compiled, list_extractors
ran = []
compiled.cache_on_disk = ran.append
assert all(info.error is None for info in list_extractors())
assert not ran
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_unknown_name_says_what_there_is():
    with pytest.raises(PluginError, match=r"no extractor 'hsv'.*hsv-histogram"):
        get_extractor("hsv")


def test_a_new_package_is_found(install):
    install(OFFER.format("mine"))
    (info,) = [info for info in list_extractors() if info.name == "mine"]
    assert (info.package, info.version, info.error) == ("extra-plugin", "2.5", None)
    assert get_extractor("mine").extract(photo(0)).extractor == "mine"


@pytest.mark.parametrize(("source", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_plugin_stops_no_other(install, source, cause):
    install(source)
    (broken,) = [info for info in list_extractors() if info.error]
    assert (broken.name, broken.package) == ("extra", "extra-plugin")
    assert cause in broken.error and "\n" not in broken.error
    assert get_extractor("hsv-histogram").name == "hsv-histogram"
    with pytest.raises(PluginError, match="cannot be used"):
        get_extractor("extra")


def test_a_name_clash_is_an_error_for_that_name_alone(install):
    install(OFFER.format("correlogram"))
    with pytest.raises(PluginError, match=r"extra-plugin.*claim one name"):
        get_extractor("correlogram")
    assert [info.name for info in list_extractors() if info.error] == ["correlogram"] * 2
    assert get_extractor("hsv-histogram").name == "hsv-histogram"


def test_a_host_application_brings_its_own_manager(tmp_path):
    class InHouse(HsvHistogram):
        name = "in-house"

    plugin = types.ModuleType("in_house")
    plugin.proxhist_extractors = hookimpl(lambda: [InHouse])
    manager = pluggy.PluginManager("proxhist")
    manager.add_hookspecs(hookspecs)
    for module in (plugin, classic, builtin):
        manager.register(module)

    names = {info.name for info in list_extractors(manager)}
    assert {"in-house", "correlogram"} <= names and "proxhist" not in names
    assert "in-house" not in {info.name for info in list_extractors()}
    with Collection.open(tmp_path / "db", extractor="in-house", manager=manager) as photos:
        photos.add([photo(0), photo(1)], ids=["a", "b"])
        assert photos.search(photo(1), k=1)[0].id == "b"


def test_the_plugins_command_shows_extractors_stores_and_errors(cli, install):
    install(BROKEN["import"][0])
    status, out, _ = cli("plugins", "--json")
    listed = json.loads(out)
    errors = {row["name"]: row["error"] for row in listed["extractors"]}
    assert status == 0 and "embedded" in listed["stores"]
    assert errors["proxhist"] is None and "a_library_that_is_missing" in errors["extra"]
    out = cli("plugins")[1]
    assert "a_library_that_is_missing" in out and "t_s=15" in out

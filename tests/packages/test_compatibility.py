"""The promise of docs/compatibility.md, and proof that its checks can fail."""

import re
import shutil
import warnings

import pytest

from tests.compatibility import abi, surface
from tests.support.paths import BUILD, ROOT

RECORD = "scripts/python test -m tests.compatibility"


@pytest.fixture(scope="module", autouse=True)
def _libabigail(require):
    require("abi")


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    return surface.collect(BUILD, tmp_path_factory.mktemp("surface"))


@pytest.fixture(scope="module")
def current_abi():
    return abi.dump(ROOT / "include")


def test_the_abi_has_only_grown(current_abi):
    report = abi.breaks(abi.BASELINE.read_text(), current_abi, surface.growable_structs(surface.read()))
    assert not report, report


def test_the_surface_has_only_grown(current):
    assert not surface.breaks(surface.read(), current)
    if added := sorted(current.keys() - surface.read().keys()):
        warnings.warn(f"`{RECORD}` would also guard these {len(added)}: {', '.join(added[:10])}", stacklevel=1)


def test_the_abi_is_that_of_what_the_libraries_export(current, current_abi):
    exported = {name.removeprefix("symbol ") for name in current if name.startswith("symbol ")}
    assert set(re.findall(r"<function-decl name='(\w+)'", current_abi)) == exported


def test_every_command_and_route_with_json_is_sampled(current, hearth):
    sampled = {name.split()[1] for name in current if name.startswith("json ")}
    routes = {name.split()[1] for name in current if name.startswith("route ")}
    assert (routes | set(surface.commands(hearth))) - sampled == {"/", "/web/*", "/metrics", "serve"}


def test_the_manual_names_the_command_that_records():
    assert RECORD in (ROOT / "docs/compatibility.md").read_text()


@pytest.fixture
def report_after(tmp_path, current_abi):
    """What the ABI check says once `old` in a copy of hearth.h is `new`."""

    def edit(old, new):
        include = shutil.copytree(ROOT / "include", tmp_path / "include")
        text = (include / "hearth.h").read_text()
        assert text.count(old) == 1
        (include / "hearth.h").write_text(text.replace(old, new))
        return abi.breaks(current_abi, abi.dump(include), surface.growable_structs(surface.read()))

    return edit


VERSION = "HEARTH_API const char *hearth_version(void);"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        pytest.param(VERSION, "", "hearth_version", id="a function removed"),
        pytest.param("hearth_option_at(size_t", "hearth_option_at(int", "hearth_option_at", id="a parameter changed"),
        pytest.param("    uint64_t seed;", "    uint32_t seed;", "seed", id="a field narrowed"),
        pytest.param("    uint64_t seed;", "    double seed;", "seed", id="a field's type changed"),
        pytest.param("    uint64_t seed;", "    uint64_t draw;", "seed", id="a field renamed"),
        pytest.param("    uint64_t seed;", "", "hearth_result", id="a field removed"),
        pytest.param("    uint64_t seed;", "size_t more; uint64_t seed;", "hearth_result", id="a field inserted"),
        pytest.param("} hearth_message;", "int more; } hearth_message;", "hearth_message", id="a fixed struct grown"),
        pytest.param(
            "    float logprob;", "    int logprob;", "hearth_logprob", id="a struct within one that may grow"
        ),
        pytest.param("HEARTH_DEVICE = 9", "HEARTH_DEVICE = 99", "HEARTH_DEVICE", id="an enumerator changed"),
        pytest.param("HEARTH_DEVICE = 9,", "", "HEARTH_DEVICE", id="an enumerator removed"),
        pytest.param(
            "hearth_text_callback(const", "hearth_text_callback(int more, const", "hearth_chat", id="callback"
        ),
    ],
)
def test_the_abi_check_catches(report_after, old, new, named):
    assert named in report_after(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(VERSION, f"{VERSION}\nHEARTH_API short hearth_more(void);", id="a function"),
        pytest.param("HEARTH_DEVICE = 9,", "HEARTH_DEVICE = 9, HEARTH_MORE = 99,", id="an enumerator"),
        pytest.param("} hearth_result;", "short more; } hearth_result;", id="a field of a struct with a size"),
        pytest.param("} hearth_answer;", "short more; } hearth_answer;", id="a field of the library's struct"),
        pytest.param("hearth_option_at(size_t index", "hearth_option_at(size_t row", id="a parameter's name"),
    ],
)
def test_the_abi_check_allows(report_after, old, new):
    assert report_after(old, new) == ""


def test_the_list_catches_loss_and_change_and_allows_growth():
    promised = {"option top_k": "call integer", "json run $.seed": "number", "route /health": "GET"}
    assert not surface.breaks(promised, promised | {"route /more": "GET", "json run $.seed": "null"})
    assert surface.breaks(promised, {"option top_k": "call text", "json run $.seed": "number"}) == [
        "option top_k was call integer, and is call text",
        "route /health was GET, and is gone",
    ]

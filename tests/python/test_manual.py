"""The manual's links lead somewhere, and no code block goes unchecked. tests/reference runs the examples."""

import ast
import json
import re
import shlex
import subprocess
from urllib.parse import unquote

import pytest

from tests.support.examples import MAKE, MEASUREMENT, OWN_TESTS, Fate, fate_of
from tests.support.manual import PAGES, anchors, blocks, blocks_in, links, prose, read
from tests.support.paths import ROOT

BLOCKS = [block for page in PAGES if page != "docs/api.md" for block in blocks(page)]


def broken_links(page, text):
    for target in links(text):
        path, _, anchor = unquote(target).partition("#")
        file = (ROOT / page).parent / path
        exists = file.exists() and file.resolve().is_relative_to(ROOT)
        if not exists or (anchor and anchor not in anchors(file.read_text(encoding="utf-8") if path else text)):
            yield target


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors(page):
    assert list(broken_links(page, read(page))) == []


def test_broken_links_are_found():
    text = """# A `b`, c
## A b c
[1](#a-b-c) [2](#a-b-c-1) [3](#a-b-c-2) [4](hub.md#names) [5](hub.md#nams) [6](gone.md) `[7](code)`
<img src="gone.png"> [8](https://example.com/gone)
"""
    assert list(broken_links("docs/new.md", text)) == ["#a-b-c-2", "hub.md#nams", "gone.md", "gone.png"]


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        linked = {(page.parent / target.partition("#")[0]).resolve() for target in links(page.read_text("utf-8"))}
        reached += [path for path in linked if path.suffix == ".md" and path not in reached]
    assert [page for page in PAGES if ROOT / page not in reached] == []


@pytest.mark.parametrize("page", PAGES)
def test_functions_that_the_text_names_exist(page):
    sources = [*ROOT.glob("include/*.h"), ROOT / "app/server/metrics.c", ROOT / "app/server/ollama/models.c"]
    known = "".join(path.read_text(encoding="utf-8") for path in sources)
    named = re.findall(r"`(hearth_[a-z_]+)`", prose(read(page)))
    assert [name for name in named if name not in known] == []


@pytest.mark.parametrize("page", ["docs/llama-cpp.md", "docs/ollama.md"])
def test_the_flags_offered_in_place_of_a_peers_exist(page):
    """Hearth's is a table's last column. test_cli_usage.py holds commands.md to the flags that exist."""
    offered = " ".join(re.findall(r"\| ([^|]*) \|$", read(page), re.MULTILINE))
    flags = set(re.findall(r"--(?:no-)?([a-z-]+)", offered))
    assert flags
    assert flags <= set(re.findall(r"--([a-z-]+)", read("docs/commands.md")))


def squeezed(code):
    return "".join(code.split())


def check_make(words):
    """The target exists, and so do the tests or flags that it is given."""
    subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True, capture_output=True)
    for name, _, value in (word.partition("=") for word in words):
        if name == "BENCH_FLAGS":
            check_measurement(["-m", "bench", *shlex.split(value)])
        elif name == "PYTEST_FLAGS":
            check_measurement(["-m", "pytest", *shlex.split(value)])


def check_measurement(words):
    module, *arguments = words[words.index("-m") + 1 :]
    if module == "pytest":
        source = "".join(f"{path.name} {path.read_text('utf-8')}" for path in ROOT.glob("tests/*/*.py"))
        assert all((ROOT / word).exists() for word in arguments if word.startswith("tests/"))
        chosen = arguments[arguments.index("-k") + 1].split() if "-k" in arguments else []
        assert [word for word in chosen if word not in source] == []
    else:
        path = module.replace(".", "/")
        source = read(f"{path}/__main__.py" if (ROOT / path).is_dir() else f"{path}.py")
        assert [word for word in arguments if word.startswith("--") and f'"{word}"' not in source] == []


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_each_block_is_sound_and_has_a_test(block):
    fate = fate_of(block)
    if fate is Fate.QUOTED:
        assert squeezed(block.text) in squeezed(read(block.file))
    elif fate is Fate.SAVED:
        later = [other for other in blocks(block.page) if other.line > block.line and fate_of(other) is Fate.RUN]
        assert later, f"no later example can use {block.file}"
    if block.language == "json":
        json.loads(block.text)
    elif block.language == "python" and fate is not Fate.QUOTED:
        ast.parse(block.text)
    elif block.language in ("sh", "console") and fate is not Fate.SHOWN:
        commands = [command for command, _ in block.commands]
        subprocess.run(["bash", "-n"], input="\n".join(commands), text=True, check=True)
        for command in commands if fate is Fate.RUN else []:
            if re.match(MAKE, command):
                check_make(shlex.split(command, comments=True))
            elif re.match(MEASUREMENT, command):
                check_measurement(shlex.split(command, comments=True))


@pytest.mark.parametrize(("page", "test"), OWN_TESTS.items())
def test_a_pages_own_test_reads_it(page, test):
    assert page in PAGES
    assert page.removeprefix("docs/") in read(test)


@pytest.mark.parametrize(
    "text", ["```\nls\n```", "```rust\nfn main() {}\n```", "```text\nhearth run a\n```", "~~~json\n{}\n~~~"]
)
def test_a_block_that_nothing_runs_is_refused(text):
    [block] = blocks_in(f"# New\n\n{text}\n", "docs/new.md")
    with pytest.raises(ValueError, match=r"docs/new\.md:3: no test runs this"):
        fate_of(block)


def test_blocks_are_found_however_they_are_written():
    text = "Text\n\n    a \\\n      b\n\n    c\n\n- Item\n\n  ```console\n  $ d\n  e\n  ```\n"
    indented, listed = blocks_in(text, "docs/new.md")
    assert indented.commands == [("a   b", ""), ("c", "")]
    assert listed.commands == [("d", "e\n")]

"""Runs each page's examples in order, in a folder of its own. stand_ins.py says what they get for what they name."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.python.mock_hub import MockHub
from tests.python.test_ollama import Store
from tests.reference import stand_ins
from tests.support.command import TIMEOUT_SECONDS
from tests.support.examples import NOT_RUN, Fate, fate_of
from tests.support.manual import PAGES, blocks
from tests.support.paths import BUILD, ROOT
from tests.support.server import Server

# So that no answer runs on, and no example takes every core.
CONFIG = {"max_tokens": 48, "threads": 1}

# Besides succeeding, a page's examples print these.
PRINTS = {
    "README.md": [r"^POSITIVE\t", r"^6\.5,3\.3,4\.7,1\.4,1,"],
    "docs/adapters.md": [r"^perplexity \d"],
    "docs/arrays.md": [r"^4 0$"],
    "docs/chat-templates.md": [r"<\|im_start\|>user\nHello"],
    "docs/commands.md": [r"^NEGATIVE\t", r"Lima is in Peru\.\n.*Limes"],
    "docs/constraints.md": [
        r'^\{\s*"name":',
        r"^(yes|no)$",
        r" (19|20)\d\d\.$",
        r'^\{"name": "weather"',
        r'^lamp\(\{"on"',
    ],
    "docs/cost.md": [r"^break-even"],
    "docs/gpu.md": [r"^provider +cpu: available", r"^runs on "],
    "docs/hub.md": [r"^owner/repo:Q4_0 "],
    "docs/images.md": [r"^palace\t", r"^[a-z ,]+$"],
    "docs/ollama.md": [r"^ollama:llama3\.2:1b "],
    "docs/onnx.md": [r"^class 1$"],
    "docs/openai.md": [r"^name='.*' is_capital=(True|False)$"],
    "docs/profiling.md": [r"linear Q4_0"],
    "docs/server.md": [r'"role": ?"assistant"', r'"results": ?\[\{"index": ?1'],
    "docs/tasks.md": [r"^billing\t", r"^positive\t", r"^POSITIVE\nNEGATIVE$"],
}

# A fragment of C may use these names, and hide them with its own.
FRAME = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <hearth_net.h>

static void must(hearth_error *error) {
    if (error) fprintf(stderr, "%s\\n", hearth_error_message(error)), exit(1);
}
static bool print_piece(const char *text, size_t size, void *file) {
    return fwrite(text, 1, size, file) == size;
}
static bool print_rest(size_t index, const hearth_answer *answer, void *printed) {
    size_t *done = printed;
    *done += fwrite(answer->text.data + *done, 1, answer->text.size - *done, stdout);
    return true;
}
static hearth_error *error;
static hearth_options *options, *call;
static hearth_model *model;
static hearth_generator *generator;
static hearth_session *session;
static hearth_service *service;
static hearth_request *request;
static size_t printed, width = 64, height = 48;
static uint8_t pixels[64 * 48 * 3];

int main(void) {
    must(hearth_options_create(&options));
    must(hearth_options_create(&call));
    must(hearth_options_set(call, "max_tokens", "48"));
    @SETUP@
    {
        @FRAGMENT@
        must(error);
    }
}
"""
OPEN = 'must(hearth_model_open("{}", NULL, &model));'.format
# What a page's fragments take for granted.
SETUP = {
    "docs/constraints.md": OPEN("model.gguf") + "must(hearth_generator_create(model, call, &generator));",
    "docs/images.md": OPEN("resnet-50"),
    "docs/onnx.md": OPEN("forest.onnx") + "must(hearth_session_create(model, NULL, &session));",
    "docs/tasks.md": f'hearth_hub_model *found; must(hearth_hub_resolve("{stand_ins.SENTIMENT}", 0, NULL, &found));'
    "must(hearth_model_open(found->path, NULL, &model));",
}


def steps(page):
    """What there is to do for a page: its blocks, those of the shell as their commands."""
    for block in blocks(page):
        if fate_of(block) is Fate.RUN and block.language in ("sh", "console"):
            yield from ((block, command, shown) for command, shown in block.commands if not NOT_RUN.match(command))
        elif fate_of(block) in (Fate.RUN, Fate.SAVED):
            yield block, block.text, ""


@pytest.fixture(scope="module")
def environment(hearth, tmp_path_factory):
    """A home with the real models in its hub cache, and only a mock to download from."""
    home = tmp_path_factory.mktemp("home")
    (home / "hub").mkdir()
    for name in stand_ins.HUB_MODELS:
        repository = Path(hearth("pull", name, "--json").json["path"]).parents[1]
        (home / "hub" / repository.name).symlink_to(repository)
    store = Store(hearth, home)
    for name in stand_ins.OLLAMA_MODELS:
        store.add(name)
    (home / "config.json").write_text(json.dumps(CONFIG))
    foreign = [name for name in os.environ if re.match(r"(?i)(HF|GIT|OPENAI)_|HUGGING|.*_proxy$", name)]
    with MockHub() as hub:
        hub.publish(stand_ins.MOCK_REPOSITORY, dict.fromkeys(stand_ins.MOCK_FILES, store.weights))
        yield dict.fromkeys(foreign) | {
            "HOME": home,
            "PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}",
            "HEARTH_CONFIG": home / "config.json",
            "HF_HOME": home,
            "HF_ENDPOINT": hub.url,
            "OLLAMA_MODELS": store.folder,
        }


class Reader(contextlib.ExitStack):
    """Follows one page, in the current folder."""

    def __init__(self, hearth, environment):
        super().__init__()
        self.hearth, self.environment, self.server = hearth, dict(environment), None

    def provide(self, code):
        for name, make in stand_ins.FILES.items():
            if re.search(rf"(?<![\w/.-]){re.escape(name)}(?![\w.-])", code) and not Path(name).exists():
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                make(Path(name))

    def serve(self, *arguments):
        self.server = self.enter_context(Server(self.hearth, *arguments, env=self.environment))
        return self.server.get("/v1/models").text

    def redirected(self, code):
        """To the page's own server, which is the only address that an example may reach."""
        if re.search(f"{stand_ins.SERVER}|{stand_ins.REMOTE}", code) and not self.server:
            self.provide("model.gguf")
            self.serve("model.gguf")
        foreign = re.sub(f"(http://)?{stand_ins.SERVER}|{stand_ins.REMOTE}", "", code)
        assert not re.search(r"://|localhost|\d+(\.\d+){3}", foreign), "the example names an address with no stand-in"
        if not self.server:
            return code
        return re.sub(
            stand_ins.REMOTE, self.server.url, re.sub(stand_ins.SERVER, f"127.0.0.1:{self.server.port}", code)
        )

    def run(self, *words, stdin=""):
        environment = self.hearth.environment(self.environment)
        done = subprocess.run(
            words, input=stdin, capture_output=True, text=True, env=environment, timeout=TIMEOUT_SECONDS
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout, done.stderr

    def shell(self, command, shown):
        words = shlex.split(command, comments=True)
        if words[0] == "export":
            self.environment |= dict(word.split("=", 1) for word in words[1:])
            return ""
        self.provide(command)
        if Path(words[0]).name == "hearth" and words[1] == "serve":
            return self.serve(*map(self.redirected, words[2:]))
        if words[0] == "curl":
            command = command.replace("curl", "curl --fail --silent", 1)
        # A chat gets its one message through a pipe.
        typed = "Hello" if words[1:2] == ["run"] and len(words) == 3 else ""
        stdout, stderr = self.run("bash", "-euo", "pipefail", "-c", self.redirected(command), stdin=typed)
        assert not shown or stdout == shown
        return f"{stdout}\n{stderr}"

    def c(self, block):
        framed = FRAME.replace("@SETUP@", SETUP.get(block.page, "")).replace("@FRAGMENT@", block.text)
        program = self.redirected(block.text if " main(" in block.text else framed)
        self.provide(program)
        Path("example.c").write_text(program)
        flags = [
            "-std=c11",
            "-Wall",
            "-Werror",
            "-Wno-unused",
            f"-I{ROOT}/include",
            f"-L{BUILD}",
            f"-Wl,-rpath,{BUILD}",
        ]
        self.run(os.environ.get("CC", "cc"), *flags, "example.c", "-o", "example", "-lhearth_net", "-lhearth", "-lm")
        return self.run("./example")[0]

    def follow(self, block, code, shown):
        if block.file:
            self.provide(block.file)
            Path(block.file).unlink(missing_ok=True)
            Path(block.file).write_text(code)
            return ""
        if block.language == "python":
            # It gets no files: one that it wrote through a link would change a model that other tests use.
            return self.run(sys.executable, "-c", self.redirected(code))[0]
        return self.c(block) if block.language == "c" else self.shell(code, shown)


@pytest.mark.parametrize("page", [page for page in PAGES if page in PRINTS or any(steps(page))])
def test_a_pages_examples(hearth, environment, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    printed = ""
    with Reader(hearth, environment) as reader:
        for block, code, shown in steps(page):
            print(f"{block}: {code}")
            printed += reader.follow(block, code, shown) + "\n"
    print(printed)
    assert printed.strip()
    assert [pattern for pattern in PRINTS.get(page, []) if not re.search(pattern, printed, re.MULTILINE)] == []

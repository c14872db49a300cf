"""The NuGet package, the examples, and every block of docs/csharp.md."""

import csv
import json
import re
import zipfile

import pytest

from tests.makers.genai import smollm2_genai
from tests.makers.hub import minilm_onnx_snapshot
from tests.makers.scikit_learn import iris_forest, iris_forest_onnx, iris_rows
from tests.makers.smollm2 import smollm2_gguf
from tests.packages.csharp import MANUAL, csharp_fixture  # noqa: F401
from tests.python.mock_remote import MockRemote, answer
from tests.support.paths import BUILD, ROOT
from tests.support.server import Server

QUESTION = "What is the capital of France?"
QUICK_START, *PROGRAMS = [block for block in MANUAL if block.language == "csharp"]


def test_the_package_stands_alone(csharp, hearth):
    with zipfile.ZipFile(csharp.package) as package:
        names, manifest = set(package.namelist()), package.read("Hearth.nuspec").decode()
    assert {"lib/net8.0/Hearth.Managed.dll", "lib/net8.0/Hearth.Managed.xml", "LICENSE"} <= names
    staged = csharp.checkout / "build/prefix"
    native = {name.removeprefix("runtimes/linux-x64/native/") for name in names if name.startswith("runtimes/")}
    needs = csharp.run("ldd", staged / "lib/libhearth_net.so.0").stdout
    assert native == {"libhearth_net.so.0", *re.findall(rf"=> {re.escape(str(staged))}/lib/(\S+)", needs)}
    assert {f"notices/linux-x64/{path.name}" for path in staged.glob("share/doc/hearth/third-party/*")} <= names
    assert "<dependency " not in manifest
    assert re.search("<version>(.*)</version>", manifest)[1] in hearth("--version").stdout


@pytest.mark.parametrize(
    ("pair", "words"), [("linux-x64=/", "has no lib/libhearth.so.0"), ("amiga=/", "RUNTIME=PREFIX")]
)
def test_packing_refuses_a_wrong_prefix(csharp, tmp_path, pair, words):
    assert words in csharp.run(ROOT / "scripts/pack-nuget", tmp_path, pair, expect=2).stderr


def test_a_new_console_project_chats(csharp, hearth, smollm2):
    assert csharp.package.exists()
    csharp.follow("dotnet new", csharp.home)
    (csharp.home / "hello/Program.cs").write_text(QUICK_START.text)
    said = csharp.dotnet("run", "--project", "hello").stdout
    assert "Paris" in said
    assert said == hearth("run", smollm2, QUESTION, "--json").json["text"]


def test_every_block_of_the_manual_is_run():
    assert [block.text.split()[:2] for block in MANUAL if block.language not in ("csharp", "text")] == [
        ["scripts/stage", "build"],
        ["dotnet", "new"],
        ["dotnet", "build"],
    ]


@pytest.mark.parametrize("block", PROGRAMS, ids=str)
def test_a_program_of_the_manual_prints_what_follows_it(csharp, tmp_path, block):
    (tmp_path / "model.gguf").symlink_to(smollm2_gguf("Q8_0"))
    (tmp_path / "all-MiniLM-L6-v2").symlink_to(minilm_onnx_snapshot())
    (tmp_path / "iris.onnx").symlink_to(iris_forest_onnx())
    assert csharp.output_of(f"Manual{block.line}.Run", cwd=tmp_path) == MANUAL[MANUAL.index(block) + 1].text


@pytest.fixture(scope="module")
def inbox_as_shipped(csharp, smollm2):
    assert csharp.package.exists()
    return csharp.follow("dotnet build", csharp.checkout)[-1]


@pytest.fixture(scope="module")
def example(csharp, inbox_as_shipped):
    program = csharp.checkout / "examples/csharp/bin/Debug/net8.0/Examples.dll"
    return lambda *words, **arguments: csharp.dotnet(program, *words, **arguments)


def test_the_forest_example_prints_what_scikit_learn_predicts(example):
    forest, rows = iris_forest(), iris_rows(4)
    for row, label, chances in zip(rows, forest.predict(rows), forest.predict_proba(rows), strict=True):
        lines = [f"  {name}: {chance:.3f}" for name, chance in enumerate(chances)]
        assert example("forest", iris_forest_onnx(), *row).stdout.splitlines() == [str(label), *lines]
    assert "X: expected float32 [?, 4]" in example("forest", iris_forest_onnx(), 1, 2, expect=1).stderr


def test_the_generator_example_prints_what_the_command_does(example, hearth):
    folder = smollm2_genai("fp32")
    said = hearth("run", folder, QUESTION, "--kv-type", "f32", "--json").json
    assert example("generate", folder, QUESTION).stdout == f"{said['text']}\n({len(said['tokens'])} tokens)\n"


def test_the_inbox_changes_sides_by_its_settings(example, inbox_as_shipped, hearth, smollm2, tmp_path):
    feedback = ROOT / "examples/feedback.csv"
    messages = [row["message"].replace("\n", " ") for row in csv.DictReader(feedback.open())]
    local = [line.split("\t") for line in inbox_as_shipped.splitlines()]
    assert [row[1:] for row in local] == [["local", message] for message in messages]
    assert {row[0] for row in local} <= {"positive", "negative", "neutral"}

    def run(**changes):
        settings = json.loads((ROOT / "examples/csharp/inbox.json").read_text()) | changes
        (tmp_path / "inbox.json").write_text(json.dumps(settings))
        return example("inbox", tmp_path / "inbox.json", feedback)

    with Server(hearth, f"smollm2={smollm2}", "--quantize", "Q8_0", "--threads", 1) as server:
        assert run(Route="remote", Remote=f"{server.url}/v1").stdout == inbox_as_shipped.replace("\tlocal", "\tremote")
    with MockRemote() as remote:
        remote.replies = [answer('{"sentiment":', ' "neutral"}')]
        fallen_back = run(Route="local-first", Remote=remote.url, Model=str(tmp_path / "gone.gguf"))
        remote.replies = [answer('{"sentim')]
        assert run(Route="remote", Remote=remote.url).stdout.count("unknown\tremote") == len(messages)
    assert fallen_back.stdout.splitlines() == [f"neutral\tremote\t{message}" for message in messages]
    assert "turning to the remote" in fallen_back.stderr


def test_the_benchmark_answers_each_line(csharp, endless_model, tmp_path):
    project = ROOT / "bindings/csharp/bench"
    csharp.dotnet("build", project, "--artifacts-path", tmp_path, "--output", tmp_path, env={"HEARTH_BUILD": BUILD})
    seconds = csharp.dotnet(tmp_path / "Bench.dll", endless_model, 20, 1, tmp_path, stdin="\n\n\n").stdout.split()
    assert [float(line) >= 0 for line in seconds] == [True] * 3

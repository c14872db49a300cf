"""Inputs of any size, in easy and hard shapes. Each function writes one, and gives the command that reads it."""

import itertools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.onnx_bytes import Graph, graph, model, node, port, scalar, tensor
from bench.tokenizing import FOLDERS
from bench.trial import Trial
from tests.support.paths import SHARED_DATA

Arguments = list[object]
ONE_THREAD = "--threads", 1


@dataclass(frozen=True)
class Job:
    name: str
    usual: int
    prepare: Callable[[Trial, int], Arguments]
    excuse: str = ""  # why it cannot grow in proportion


def novel(size: int) -> str:
    text = (SHARED_DATA / "war-and-peace.txt").read_text(encoding="utf-8")
    return (text * (size // len(text) + 1))[:size]


def one_word(size: int) -> str:
    letters = re.sub("[^a-z]", "", novel(200_000))
    return (letters * (size // len(letters) + 1))[:size]


TEXTS: dict[str, tuple[int, Callable[[int], str]]] = {
    "prose": (500_000, novel),
    "one word": (100_000, one_word),
    "spaces": (100_000, lambda size: " " * size + "a"),
}
HEAP = "all of it is merged through one heap, in n log n"


def tokenize(folder: Callable[[], Path], text: Callable[[int], str], trial: Trial, size: int) -> Arguments:
    trial.file("stdin", text(size))
    return ["tokenize", folder() / "tokenizer.json"]


# Rows


def numbers(trial: Trial, rows: int, columns: int = 4) -> Arguments:
    ports = [port("x", shape=["rows", columns])], [port("y", shape=["rows", columns])]
    lines = [",".join(f"c{i}" for i in range(columns)), *[",".join(["1.25"] * columns)] * rows]
    relu = trial.file("m.onnx", model(graph([node("Relu", ["x"], ["y"])], *ports)))
    return ["infer", *ONE_THREAD, relu, "--csv", trial.file("rows.csv", "\n".join(lines))]


def texts(name: str, line: Callable[[int], str], trial: Trial, rows: int) -> Arguments:
    header = ["id,text"] if name.endswith(".csv") else []
    file = trial.file(name, "\n".join([*header, *map(line, range(rows))]))
    return [
        "embed",
        *ONE_THREAD,
        trial.gguf(),
        "--file",
        file,
        *([] if name.endswith(".txt") else ["--column", "text"]),
    ]


ROWS: dict[str, tuple[str, Callable[[int], str]]] = {
    "lines": ("rows.txt", lambda i: f"row {i}"),
    "quoted CSV": ("rows.csv", lambda i: f'{i},"a ""b"",\n{i}"'),
    "JSON Lines": ("rows.jsonl", lambda i: json.dumps({"id": i, f"key{i}": [i], "text": f"row {i}"})),
}

# Messages


def chat(template: str, trial: Trial, turns: int) -> Arguments:
    roles = itertools.islice(itertools.cycle(["user", "assistant"]), turns | 1)
    messages = trial.file("chat.json", [{"role": role, "content": f"Turn {i}."} for i, role in enumerate(roles)])
    file = SHARED_DATA / "templates" / f"{template}.jinja"
    return ["template", trial.gguf(), "--chat-template", file, "--messages", messages, "--json"]


TEMPLATES = {
    "Phi-3.5": "microsoft-Phi-3.5-mini-instruct",
    "Qwen 3": "Qwen-Qwen3-0.6B",
    "Llama 3.1": "meta-llama-Llama-3.1-8B-Instruct",
    "Mistral Nemo": "mistralai-Mistral-Nemo-Instruct-2407",
}

# Graphs


def chain(size: int) -> Graph:
    nodes = [node(("Tanh", "Neg")[i % 2], [f"v{i}"], [f"v{i + 1}"]) for i in range(size)]
    return graph(nodes, [port("v0")], [port(f"v{size}")])


def fan(size: int) -> Graph:
    names = [f"t{i}" for i in range(size)]
    return graph(
        [*(node("Tanh", ["v0"], [name]) for name in names), node("Concat", names, ["y"], axis=0)], [port("v0")]
    )


def outputs(size: int) -> Graph:
    return graph(
        [node("Tanh", ["v0"], [f"y{i}"]) for i in range(size)], [port("v0")], [port(f"y{i}") for i in range(size)]
    )


def constants(size: int, start: str = "v0") -> Graph:
    """From `w`, all of it folds."""
    nodes = [node("Add", [f"v{i}" if i else start, f"w{i}"], [f"v{i + 1}"]) for i in range(size)]
    weights = [scalar("w", 0), *(scalar(f"w{i}", i) for i in range(size))]
    return graph([*nodes, node("Mul", ["v0", f"v{size}"], ["y"])], [port("v0")], constants=weights)


def views(size: int) -> Graph:
    nodes = [node("Transpose", [f"v{i}"], [f"v{i + 1}"], perm=[1, 0]) for i in range(size)]
    return graph(nodes, [port("v0", shape=[1, 4])], [port(f"v{size}")])


def layers(size: int, source: str = "v{}") -> Graph:
    """Of three nodes that fuse. From `v0`, they lie side by side."""
    nodes, weights = [], [tensor("b", [4], bytes(16))]
    for i in range(size // 3 + 1):
        nodes += [node("MatMul", [source.format(i), f"w{i}"], [f"p{i}"]), node("Add", [f"p{i}", "b"], [f"s{i}"])]
        nodes += [node("Relu", [f"s{i}"], [f"v{i + 1}"])]
        weights += [tensor(f"w{i}", [4, 4], bytes(64))]
    joined = node("Sum", [f"v{i + 1}" for i in range(size // 3 + 1)], ["y"])
    return graph([*nodes, joined], [port("v0", shape=[1, 4])], constants=weights)


def infer(make: Callable[[int], Graph], trial: Trial, size: int) -> Arguments:
    return [
        "infer",
        *ONE_THREAD,
        trial.file("m.onnx", model(make(size))),
        "--input",
        f"v0={trial.file('x.json', [[1, 2, 3, 4]])}",
    ]


GRAPHS: dict[str, Callable[[int], Graph]] = {
    "a chain": chain,
    "one wide node": fan,
    "many outputs": outputs,
    "many initialisers": constants,
    "foldable nodes": partial(constants, start="w"),
    "views that cancel": views,
    "layers in a chain": layers,
    "layers side by side": partial(layers, source="v0"),
}

# Schemas


def record(names: list[str], member: Callable[[str], object], **keywords: object) -> dict[str, object]:
    return {"type": "object", "properties": {name: member(name) for name in names}, **keywords}


SCHEMAS: dict[str, tuple[int, Callable[[list[str]], object]]] = {
    "required properties": (500, lambda names: record(names, lambda _: {"type": "string"}, required=names)),
    "optional properties": (500, lambda names: record(names, lambda _: {"type": "integer"})),
    "enum values": (5000, lambda names: {"enum": names}),
    "anyOf": (500, lambda names: {"anyOf": [{"properties": {"kind": {"const": name}}} for name in names]}),
    "$refs": (
        500,
        lambda names: record(
            names, lambda name: {"$ref": f"#/$defs/{name}"}, **{"$defs": {name: {"const": name} for name in names}}
        ),
    ),
}


def constrain(make: Callable[[list[str]], object], trial: Trial, size: int) -> Arguments:
    schema = trial.file("schema.json", make([f"name{i}" for i in range(size)]))
    return ["run", *ONE_THREAD, trial.gguf(), "hi", "--raw", "--json-schema", schema, "--max-tokens", 16]


JOBS = [
    *(
        Job(
            f"Text, {kind}: {shape}",
            usual,
            partial(tokenize, folder, text),
            HEAP if shape == "spaces" and "BPE" in kind else "",
        )
        for kind, folder in FOLDERS.items()
        for shape, (usual, text) in TEXTS.items()
    ),
    Job("Rows: numbers in CSV", 20_000, numbers),
    Job("Rows: columns of CSV", 2000, lambda trial, size: numbers(trial, 10, size)),
    *(Job(f"Rows: {shape}", 1000, partial(texts, name, line)) for shape, (name, line) in ROWS.items()),
    *(Job(f"Messages: {name}", 2000, partial(chat, template)) for name, template in TEMPLATES.items()),
    Job("Messages: Gemma 4", 200, partial(chat, "google-gemma-4-31B-it"), "it looks back from every message"),
    *(Job(f"Nodes: {shape}", 10_000, partial(infer, make)) for shape, make in GRAPHS.items()),
    *(Job(f"Schema: {shape}", usual, partial(constrain, make)) for shape, (usual, make) in SCHEMAS.items()),
]

"""Runs every command and asks every route, to learn the keys of their JSON."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.makers.hub import minilm_onnx_snapshot
from tests.makers.scripted import END, pieces_of, scripted_model
from tests.makers.scripted_assistant import save_scripted_assistant
from tests.makers.small import save_gguf
from tests.python.mock_hub import MockHub
from tests.support.command import Hearth
from tests.support.paths import ROOT
from tests.support.server import Server

# A command or a route, and one JSON value that it gave.
Samples = Iterator[tuple[str, Any]]

TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
# The objects whose keys come from the model or the user.
KEYED_BY_DATA = re.compile(
    r".*(\.(scores|encodings|model_info|arguments|parameters|outputs)|\.logprobs\.top_logprobs\[\])"
)
TOOL = {"name": "add", "parameters": {"type": "object", "properties": {"a": {"type": "integer"}}}}
TOOLS = [{"type": "function", "function": TOOL}]
# The scripted assistant answers the first with reasoning and tool calls, and the second with plain text.
CALLING, PLAIN = [{"role": "user", "content": "1"}], [{"role": "user", "content": "2"}]


def routes() -> dict[str, str]:
    """From each path to its method."""
    rows = re.findall(r'\{"([A-Z]+)", "(/[^"]*)"', (ROOT / "app/server/routes.c").read_text())
    return {path: method for method, path in rows}


def command_samples(hearth: Hearth, scratch: Path, chat: Path, encoder: Path) -> Samples:
    gguf = save_gguf(scripted_model(["<|assistant|>", *pieces_of("hi"), END]), scratch / "model.gguf")
    files = {"tools": TOOLS, "messages": PLAIN, "ids": [[101, 102]], "ones": [[1, 1]]}
    for name, content in files.items():
        (scratch / name).write_text(json.dumps(content))
    inputs = ["--input=input_ids=ids", "--input=attention_mask=ones", "--input=token_type_ids=ones"]
    brief = ["--prompt-tokens=4", "--new-tokens=4"]
    lines: list[list[object]] = [
        ["run", chat, "1", "--tools=tools", "--num-beams=1", "--max-tokens=20", "--logprobs=1"],
        ["run", gguf, "a", "--temperature=1", "--seed=1", "--num-return-sequences=2", "--max-tokens=4"],
        ["classify", encoder, "a", "--label=b", "--label=c"],
        ["embed", encoder, "a"],
        ["rerank", encoder, "a", "b"],
        ["infer", encoder, *inputs],
        ["inspect", gguf, "--provider=cuda,cpu"],
        ["inspect", gguf, "--graph"],
        ["inspect", encoder],
        ["convert", gguf, "converted.gguf", "--type=F16"],
        ["tokenize", gguf, "5", "--decode"],
        ["template", gguf, "--messages=messages"],
        ["score", gguf, "--tokens=5,6,7"],
        ["bench", gguf, *brief, "--repeat=1"],
        ["cost", gguf, *brief],
        ["pull", "owner/model"],
        ["list"],
        ["rm", "owner/model"],
        ["cache"],
        ["cache", "clear"],
        ["help"],
        ["--version"],
    ]
    with MockHub() as hub:
        hub.publish("owner/model", {"model.gguf": gguf.read_bytes()})
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": scratch / "hub", "HF_HUB_CACHE": None, "HF_HUB_OFFLINE": None}
        env |= {"HF_TOKEN": None, "CUDA_VISIBLE_DEVICES": ""}
        for line in lines:
            words = [line[0], "--json", "--provider=cpu", "--threads=1", *line[1:]]
            yield str(line[0]), hearth(*words, env=env, cwd=scratch).json
    yield "failure", hearth("run", "--json", expect=2).json

    # What else it tells of a provider depends on the machine.
    devices = hearth("devices", "--json").json
    everywhere = ("name", "available", "reason")
    devices["providers"] = [{key: each[key] for key in everywhere if key in each} for each in devices["providers"]]
    yield "devices", devices


def requests() -> Iterator[tuple[str, dict[str, Any] | None]]:
    """Each path, with its body or None for a GET."""
    for path in ("/health", "/v1/models", "/v1/models/chat", "/api/tags", "/api/version"):
        yield path, None
    for stream in (False, True):
        chat = {"model": "chat", "stream": stream}
        openai = chat | {"temperature": 0} | ({"stream_options": {"include_usage": True}} if stream else {})
        ollama = chat | {"options": {"temperature": 0}}
        logprobs = {"logprobs": True, "top_logprobs": 1}
        yield "/v1/chat/completions", openai | {"messages": CALLING, "tools": TOOLS}
        yield "/v1/chat/completions", openai | {"messages": PLAIN} | logprobs
        yield "/v1/completions", openai | {"prompt": "2", "logprobs": 1}
        yield "/v1/responses", chat | {"temperature": 0, "input": "1", "tools": [{"type": "function"} | TOOL]}
        yield "/api/chat", ollama | {"messages": CALLING, "tools": TOOLS}
        yield "/api/chat", ollama | {"messages": PLAIN} | logprobs
        yield "/api/generate", ollama | {"prompt": "2"} | logprobs
    yield "/v1/embeddings", {"model": "encoder", "input": "a"}
    yield "/v1/rerank", {"model": "encoder", "query": "a", "documents": ["b"], "return_documents": True}
    yield "/v1/classify", {"model": "encoder", "input": "a", "label": ["b", "c"]}
    yield "/tokenize", {"model": "chat", "text": "a"}
    yield "/detokenize", {"model": "chat", "tokens": [5]}
    yield "/api/embed", {"model": "encoder", "input": "a"}
    yield "/api/embeddings", {"model": "encoder", "prompt": "a"}
    yield "/api/show", {"model": "chat"}
    yield "/api/ps", None


def route_samples(hearth: Hearth, chat: Path, encoder: Path) -> Samples:
    with Server(hearth, f"chat={chat}", f"encoder={encoder}", "--provider=cpu", "--threads=1") as server:
        for path, body in requests():
            reply = server.request("GET" if body is None else "POST", path, body)
            assert reply.status == 200, f"{path}: {reply.text}"
            name = path.replace("/v1/models/chat", "/v1/models/*")
            if body and body.get("stream"):
                events = re.findall(r"^(?:data: )?(\{.*)", reply.text, re.MULTILINE)
                yield from ((f"{name} streamed", json.loads(event)) for event in events)
            else:
                yield name, reply.json
        for path in ("/v1/chat/completions", "/api/chat"):
            yield f"{path} failure", server.post(path, b"{").json


def _walk(path: str, value: Any) -> Iterator[tuple[str, str]]:
    yield path, TYPES.get(type(value), "null")
    if isinstance(value, list):
        for item in value:
            yield from _walk(f"{path}[]", item)
    elif isinstance(value, dict) and not KEYED_BY_DATA.fullmatch(path):
        for key, member in value.items():
            yield from _walk(f"{path}.{key}", member)


def json_keys(hearth: Hearth, scratch: Path) -> dict[str, str]:
    """From each key, such as "run $.timings.load_ms", to its type."""
    chat = save_scripted_assistant(scratch / "assistant")
    encoder = minilm_onnx_snapshot() / "onnx" / "model_quantized.onnx"
    types: dict[str, set[str]] = {}
    for source, value in [*command_samples(hearth, scratch, chat, encoder), *route_samples(hearth, chat, encoder)]:
        for path, kind in _walk("$", value):
            types.setdefault(f"{source} {path}", set()).add(kind)
    return {key: " or ".join(sorted(kinds - {"null"})) or "null" for key, kinds in types.items()}

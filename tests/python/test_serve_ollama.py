"""Ollama's routes, through its own client. Answers are those of the commands with the same settings."""

import json
from datetime import UTC, datetime

import numpy as np
import ollama
import pydantic
import pytest

from tests.makers.gguf_file import write_gguf
from tests.makers.scripted import END, scripted_model
from tests.makers.vocabulary import SentencePiece
from tests.python.test_ollama import Store
from tests.support import devices
from tests.support.server import Server

PROMPT = "Name three colours."
QUESTION = [{"role": "user", "content": PROMPT}]
SHORT = {"temperature": 0, "num_predict": 8}
OLLAMAS_SAMPLING = ["--temperature=0.8", "--top-k=40", "--top-p=0.9"]
TEXTS = ["Limes are green.", "Lima is in Peru."]


@pytest.fixture(scope="module")
def client(server):
    with ollama.Client(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def run(hearth, served):
    return lambda *words: hearth("run", served["smollm2"], *words, "--json").json


@pytest.fixture(scope="module")
def greedy(run):
    return run(PROMPT, "--max-tokens=8")


# ---- Answers ----


def test_a_chat_is_the_commands(client, greedy):
    response = client.chat("smollm2:latest", QUESTION, options=SHORT)
    assert (response.message.role, response.message.content) == ("assistant", greedy["text"])
    assert (response.model, response.done, response.done_reason) == ("smollm2", True, "length")
    assert (response.prompt_eval_count, response.eval_count) == (greedy["prompt_tokens"], 8)
    assert min(response.prompt_eval_duration, response.eval_duration) > 0
    assert response.total_duration >= response.load_duration + response.prompt_eval_duration + response.eval_duration
    assert abs(datetime.now(UTC) - datetime.fromisoformat(response.created_at)).total_seconds() < 600


def test_it_streams_lines_unless_told_not_to(server, greedy):
    reply = server.post("/api/chat", {"model": "smollm2", "messages": QUESTION, "options": SHORT})
    *pieces, last = map(json.loads, reply.text.splitlines())
    assert (reply.headers["Content-Type"], reply.headers["X-Hearth-Source"]) == ("application/x-ndjson", "local")
    assert "".join(piece["message"]["content"] for piece in pieces) == greedy["text"]
    assert [piece["done"] for piece in pieces] == [False] * 8
    assert (last["done"], last["message"]["content"], last["eval_count"]) == (True, "", 8)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, OLLAMAS_SAMPLING),
        ({"num_ctx": 2048, "num_gpu": 0, "mirostat": 2, "typical_p": 1.0, "unheard_of": 1}, OLLAMAS_SAMPLING),
        ({"temperature": 2, "top_k": -1, "top_p": 1, "min_p": 0.02}, ["--temperature=2", "--top-k=0", "--min-p=0.02"]),
        ({"temperature": 0, "stop": [""]}, []),
        ({"temperature": 0, "stop": ["", " colours"]}, ["--stop= colours"]),
        (
            {"temperature": 0, "repeat_penalty": 2, "repeat_last_n": 2},
            ["--repetition-penalty=2", "--repetition-window=2"],
        ),
        ({"temperature": 0, "repeat_penalty": 2, "repeat_last_n": -1}, ["--repetition-penalty=2"]),
        ({"temperature": 0, "repeat_penalty": 2, "repeat_last_n": 0}, []),
        ({"temperature": 0, "regex": "[0-9]+"}, ["--regex=[0-9]+"]),
    ],
)
def test_options_have_ollamas_meanings(client, run, options, flags):
    response = client.chat("smollm2", QUESTION, options={"seed": 7, "num_predict": 12, **options})
    expected = run(PROMPT, "--seed=7", "--max-tokens=12", *flags)
    assert (response.message.content, response.done_reason) == (expected["text"], expected["finish_reason"])


def test_the_penalty_looks_at_64_tokens_by_default(client):
    def answer(**window):
        prompt = "Xylophone quartz jackdaw. " * 2 + "1 " * 40 + "Xylophone"
        return client.generate("smollm2", prompt, raw=True, options={**SHORT, "repeat_penalty": 3, **window}).response

    assert answer() == answer(repeat_last_n=64) != answer(repeat_last_n=-1)


def test_generate_takes_a_system_prompt_or_raw_text(client, run):
    pieces = client.generate("smollm2", PROMPT, system="Answer in French.", options=SHORT, stream=True)
    expected = run(PROMPT, "--system=Answer in French.", "--max-tokens=8")
    assert "".join(piece.response for piece in pieces) == expected["text"]
    response = client.generate("smollm2", "One, two,", raw=True, options=SHORT)
    assert (response.response, response.context) == (run("One, two,", "--raw", "--max-tokens=8")["text"], None)


def test_a_context_goes_before_the_next_prompt(server, client, greedy):
    first = client.generate("smollm2", PROMPT, options=SHORT)
    prompt = first.context[: greedy["prompt_tokens"]]
    assert first.context == prompt + greedy["tokens"]
    second = client.generate("smollm2", PROMPT, context=first.context, options=SHORT)
    assert second.context[: second.prompt_eval_count] == first.context + prompt
    text = server.post("/detokenize", {"model": "smollm2", "tokens": first.context + prompt}).json["text"]
    assert second.response == client.generate("smollm2", text, raw=True, options=SHORT).response


def test_an_assistants_last_message_is_continued(server, client, greedy):
    start = server.post("/detokenize", {"model": "smollm2", "tokens": greedy["tokens"][:3]}).json["text"]
    messages = [*QUESTION, {"role": "assistant", "content": start}]
    response = client.chat("smollm2", messages, options={**SHORT, "num_predict": 5})
    assert start + response.message.content == greedy["text"]


class Colour(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=8)
    is_warm: bool


def test_a_format_holds(client):
    response = client.chat("smollm2", QUESTION, format=Colour.model_json_schema(), options={"temperature": 0})
    Colour.model_validate_json(response.message.content, strict=True)
    assert response.done_reason == "stop"
    response = client.generate("smollm2", 'Write {"a": 1} as JSON.', format="json", options={"temperature": 0})
    assert json.loads(response.response) == {"a": 1}


def test_a_format_is_shown_to_the_model_only_when_asked(client):
    def prompt_tokens(schema, **options):
        return client.chat("smollm2", QUESTION, format=schema, options={"num_predict": 0, **options}).prompt_eval_count

    schema = {"type": "boolean"}
    assert prompt_tokens(None) == prompt_tokens(schema) < prompt_tokens(schema, show_schema=True)


def test_logprobs_come_with_their_tokens(client, greedy):
    whole = client.generate("smollm2", PROMPT, options=SHORT, logprobs=True, top_logprobs=2).logprobs
    assert "".join(entry.token for entry in whole) == greedy["text"]
    for entry in whole:
        best, second = entry.top_logprobs
        assert (best.token, best.logprob) == (entry.token, entry.logprob)
        assert second.logprob < best.logprob < 0
    pieces = client.chat("smollm2", QUESTION, options=SHORT, logprobs=True, top_logprobs=2, stream=True)
    assert [entry for piece in pieces for entry in piece.logprobs or []] == whole


def test_a_remote_answers_too(hearth, server, greedy):
    with Server(hearth, "--route=remote", f"--remote={server.url}/v1", "--remote-model=smollm2") as proxy:
        with ollama.Client(proxy.url) as client:
            pieces = list(client.chat("any", QUESTION, think=False, options=SHORT, stream=True))
            assert "".join(piece.message.content for piece in pieces) == greedy["text"]
            assert (pieces[-1].done_reason, pieces[-1].eval_count) == ("length", 8)
            assert [model.model for model in client.list().models] == ["smollm2"]
            assert client.show("smollm2").capabilities == ["completion", "tools"]
        reply = proxy.post("/api/generate", {"prompt": PROMPT, "stream": False, "options": {"num_predict": 2}})
    assert (reply.headers["X-Hearth-Source"], reply.json["eval_count"], "context" in reply.json) == ("remote", 2, False)


# ---- A scripted model that thinks and calls a tool, in Ollama's store ----

THOUGHT, CALL = "Let me see.", {"name": "add", "arguments": {"x": 1, "y": "é"}}
TEMPLATE = """\
{% if messages[-1].content == 'show' %}{{ raise_exception(messages[1:-1] | tojson) }}{% endif %}\
{% for message in messages %}<|{{ message.role }}|>{{ message.content }}<|end|>{% endfor %}\
{% if tools %}<tool_call><|system|>{% elif enable_thinking %}<|assistant|>\
{% else %}<think></think><|user|>{% endif %}"""
PHRASES = {"aa": "<think>", "ab": THOUGHT, "ac": "</think>", "ad": "<tool_call>", "ae": json.dumps(CALL)}
PHRASES |= {"af": "</tool_call>", "ag": "yes", "ah": "no"}
SCRIPTS = [
    ["<|assistant|>", "aa", "ab", "ac", "ag", END],
    ["<|system|>", "ad", "ae", "af", END],
    ["<|user|>", "ah", END],
]
MODELFILE = {"temperature": 0, "stop": ["never", "ever"], "num_predict": 9}


def add(x: int, y: str) -> str:
    """Adds two things."""


@pytest.fixture(scope="module")
def scripted(hearth, tmp_path_factory):
    store, vocabulary = Store(hearth, tmp_path_factory.mktemp("ollama")), SentencePiece(384)
    vocabulary.pieces = [PHRASES.get(piece, piece) for piece in vocabulary.pieces]
    vocabulary.ids = {piece: index for index, piece in enumerate(vocabulary.pieces)}
    write_gguf(scripted_model(*SCRIPTS, max_position_embeddings=256), vocabulary, store.root / "thinker.gguf", "F32")
    store.add(model=(store.root / "thinker.gguf").read_bytes(), params=MODELFILE)
    (store.root / "template").write_text(TEMPLATE)
    arguments = ["tiny=ollama:tiny", "--chat-template", store.root / "template"]
    with Server(hearth, *arguments, env={"OLLAMA_MODELS": store.folder}) as server, ollama.Client(server.url) as client:
        yield client


@pytest.mark.parametrize(
    ("think", "thought", "text"), [(None, THOUGHT, "yes"), ("low", THOUGHT, "yes"), (False, "", "no")]
)
def test_thinking_is_apart_and_on_by_default(scripted, think, thought, text):
    messages = [piece.message for piece in scripted.chat("tiny", QUESTION, think=think, stream=True)]
    assert "".join(message.thinking or "" for message in messages) == thought
    assert "".join(message.content for message in messages) == text
    response = scripted.generate("tiny", PROMPT, think=think)
    assert (response.thinking or "", response.response) == (thought, text)


def test_tool_calls_have_objects_as_arguments(scripted):
    response = scripted.chat("tiny", QUESTION, tools=[add])
    assert [call.function.model_dump() for call in response.message.tool_calls] == [CALL]
    assert (response.message.content, response.done_reason) == ("", "stop")
    pieces = scripted.chat("tiny", QUESTION, tools=[add], stream=True)
    assert [call for piece in pieces for call in piece.message.tool_calls or []] == response.message.tool_calls


def test_results_are_matched_with_their_calls(scripted):
    calls = [{"function": {"name": name, "arguments": {"x": 1}}} for name in "abb"]
    results = [{"role": "Tool", "content": "1", "tool_name": "b"}, *[{"role": "tool", "content": "2"}] * 2]
    history = [*QUESTION, {"role": "assistant", "thinking": "Hm.", "tool_calls": calls}, *results]
    with pytest.raises(ollama.ResponseError) as shown:
        scripted.chat("tiny", [*history, {"role": "user", "content": "show"}])
    error = shown.value.error
    asked, *answered = json.loads(error[error.index("[{") : error.rindex("}]") + 2])
    ids = [call["id"] for call in asked["tool_calls"]]
    assert (len(set(ids)), asked["reasoning_content"]) == (3, "Hm.")
    assert [call["function"] for call in asked["tool_calls"]] == [call["function"] for call in calls]
    assert [(m["name"], m["tool_call_id"]) for m in answered] == [("b", ids[1]), ("a", ids[0]), ("b", ids[2])]


def test_a_modelfile_beats_the_defaults_and_loses_to_the_request(scripted):
    def answers(**options):
        settings = [{"seed": seed, "num_predict": 4, **options} for seed in range(8)]
        return {scripted.generate("tiny", PROMPT, think=False, options=each).response for each in settings}

    assert answers(top_k=0, top_p=1) == answers(seed=-1, num_predict=-1) == {"no"}
    assert len(answers(temperature=50)) > 1
    shown = scripted.show("any name")
    assert shown.parameters == 'temperature 0\nstop "never"\nstop "ever"\nnum_predict 9'
    assert shown.capabilities == ["completion", "tools", "thinking"]


def test_a_modelfiles_limit_can_be_lifted_and_its_stops_allow_a_format(scripted):
    schema = {"const": "0123456789"}
    assert scripted.generate("tiny", PROMPT, think=False, format=schema).eval_count == 9
    response = scripted.generate("tiny", PROMPT, think=False, format=schema, options={"num_predict": -1, "stop": []})
    assert (response.response, response.done_reason) == ('"0123456789"', "stop")


def test_other_files_do_not_beat_ollamas_defaults(scripted_server):
    body = {"prompt": "4", "raw": True, "stream": False, "options": {"temperature": 0}}
    reply = scripted_server.post("/api/generate", body).json
    assert (reply["done_reason"], reply["prompt_eval_count"] + reply["eval_count"]) == ("length", 256)


def test_a_raw_prompt_that_is_too_long_loses_its_start(scripted_server):
    body = {"raw": True, "stream": False, "options": {"temperature": 0, "num_predict": 4}}
    whole, cut = (scripted_server.post("/api/generate", {"prompt": start + "2", **body}) for start in ("", "4" * 300))
    assert cut.json["response"] == whole.json["response"]
    assert (whole.headers["X-Hearth-Notice"], "dropped" in cut.headers["X-Hearth-Notice"]) == (None, True)


def test_old_messages_are_dropped_unless_truncate_is_off(scripted):
    messages = [{"role": "user", "content": "1" * 300}, {"role": "assistant", "content": "2"}, *QUESTION]
    reply = scripted._client.post("/api/chat", json={"messages": messages, "stream": False})
    assert reply.json()["prompt_eval_count"] == scripted.chat("tiny", QUESTION).prompt_eval_count
    assert "dropped the 2 oldest" in reply.headers["X-Hearth-Notice"]
    reply = scripted._client.post("/api/chat", json={"messages": messages, "truncate": False})
    assert (reply.status_code, "context holds 256" in reply.json()["error"]) == (400, True)


def test_a_request_without_a_prompt_loads_or_unloads(scripted):
    for nothing in (0, "0s"):
        response = scripted.generate("tiny")
        assert (response.done, response.done_reason, response.response) == (True, "load", "")
        (model,) = scripted.ps().models
        assert (model.name, model.context_length, model.size_vram) == ("tiny", 256, 0)
        assert scripted.chat("tiny", keep_alive=nothing).done_reason == "unload"
        assert scripted.ps().models == []
    assert [piece.done_reason for piece in scripted.chat("tiny", keep_alive="10m", stream=True)] == ["load"]


def test_a_loaded_model_tells_its_size_on_a_gpu(hearth, endless_model):
    flags = ["--provider=vulkan", "--require-provider"]
    with Server(hearth, endless_model, *flags, env=devices.vulkan()) as server:
        server.post("/api/generate", {})
        (model,) = server.get("/api/ps").json["models"]
    assert model["size"] / 2 < model["size_vram"] <= model["size"]


# ---- Vectors ----


def test_vectors_are_the_commands(hearth, served, client):
    def embed(*flags):
        return hearth("embed", served["minilm"], *TEXTS, *flags, "--json").json["embeddings"]

    response = client.embed("minilm", TEXTS, options={"seed": -1, "num_ctx": 512, "stop": [""]})
    assert (response.embeddings, response.prompt_eval_count) == (embed(), 14)
    assert client.embed("minilm", TEXTS[0], dimensions=1000).embeddings == response.embeddings[:1]
    assert client.embed("minilm", TEXTS, dimensions=8).embeddings == embed("--dimensions=8")
    assert client.embeddings("minilm", TEXTS[0]).embedding == embed("--no-normalize")[0]
    assert client.embed("minilm").embeddings == client.embeddings("minilm").embedding == []


def test_a_long_text_is_cut_unless_truncate_is_off(client):
    assert np.linalg.norm(client.embed("minilm", "word " * 600).embeddings) == pytest.approx(1)
    with pytest.raises(ollama.ResponseError, match="602 tokens"):
        client.embed("minilm", "word " * 600, truncate=False)


# ---- What is served ----


def test_models_are_listed_and_shown(hearth, served, server, client):
    facts = hearth("inspect", served["smollm2"], "--json").json
    smollm2, minilm = client.list().models
    assert (smollm2.model, minilm.model, smollm2.size) == ("smollm2", "minilm", facts["memory"]["weights"])
    assert smollm2.modified_at.timestamp() == int(served["smollm2"].stat().st_mtime)
    assert len(smollm2.digest) == 64
    assert smollm2.digest != minilm.digest
    shown = client.show("smollm2")
    assert shown.details == smollm2.details
    assert (shown.details.family, shown.details.parameter_size) == ("llama", "134.52M")
    assert (shown.details.format, shown.details.quantization_level) == ("gguf", "Q4_0")
    assert (shown.modelinfo["llama.context_length"], shown.modelinfo["llama.embedding_length"]) == (8192, 576)
    assert (shown.capabilities, client.show("minilm").capabilities) == (["completion", "tools"], ["embedding"])
    listed = [(each["capabilities"], each["details"]) for each in server.get("/api/tags").json["models"]]
    assert [capabilities for capabilities, _ in listed] == [["completion", "tools"], ["embedding"]]
    assert (listed[0][1]["context_length"], listed[1][1]["embedding_length"]) == (8192, 384)
    # Go's client sends both keys, whichever it was given.
    for body in ({"model": "SmolLM2:latest", "name": ""}, {"model": "", "name": "smollm2"}):
        assert server.post("/api/show", body).json["details"] == listed[0][1]
    with pytest.raises(ollama.ResponseError, match="'absent' not found.*404"):
        client.show("absent")
    with pytest.raises(ollama.ResponseError, match="not managed over HTTP.*404"):
        client.pull("absent")
    assert server.get("/api/version").json["hearth_version"] in hearth("--version").stdout


CHAT, GENERATE = {"messages": QUESTION}, {"prompt": PROMPT}


@pytest.mark.parametrize(
    ("route", "body", "words"),
    [
        ("chat", {"messages": "hi"}, "messages"),
        ("chat", {"messages": [1]}, "messages[0]"),
        ("chat", {"messages": [{"role": "robot"}]}, "messages[0].role"),
        ("chat", {"messages": [{"role": "user", "content": 1}]}, "messages[0].content"),
        ("chat", {"messages": [{"role": "user", "images": ["AA=="]}]}, "messages[0].images"),
        ("chat", {"messages": [{"role": "assistant", "tool_calls": [{}]}]}, "messages[0].tool_calls[0].function"),
        ("chat", {"messages": [*QUESTION, {"role": "assistant", "content": "a"}], "tools": [{}]}, "without tools"),
        ("chat", {"messages": [*QUESTION, {"role": "assistant", "content": "a", "images": ["AA=="]}]}, "[1].images"),
        ("chat", {"messages": [{"role": "assistant", "tool_calls": [{}] * 1025}]}, "tool_calls has 1025 calls"),
        ("chat", {**CHAT, "tools": [{}]}, "tools"),
        ("chat", {**CHAT, "think": True}, "does not support thinking"),
        ("chat", {**CHAT, "think": "hard"}, "think"),
        ("chat", {**CHAT, "stream": "no"}, "stream"),
        ("chat", {**CHAT, "format": "yaml"}, "format"),
        ("chat", {**CHAT, "format": {"type": "array", "uniqueItems": True}}, "uniqueItems"),
        ("chat", {**CHAT, "top_logprobs": 21}, "top_logprobs"),
        ("chat", {**CHAT, "options": []}, "options"),
        ("chat", {**CHAT, "options": {"typical_p": 0.5}}, "options.typical_p"),
        ("chat", {**CHAT, "options": {"num_predict": "many"}}, "num_predict"),
        ("chat", {**CHAT, "options": {"stop": ["a"] * 65}}, "options.stop has 65"),
        ("chat", {**CHAT, "options": {"threads": 1}}, "threads"),
        ("generate", {**GENERATE, "suffix": "end"}, "suffix"),
        ("generate", {**GENERATE, "template": "{{ .Prompt }}"}, "template"),
        ("generate", {**GENERATE, "images": ["AA=="]}, "images"),
        ("generate", {**GENERATE, "raw": True, "system": "a"}, "system"),
        ("generate", {**GENERATE, "context": [10**6]}, "1000000"),
        ("embed", {"input": [1]}, "input"),
        ("embeddings", {"prompt": ["a"]}, "prompt"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(server, route, body, words):
    reply = server.post(f"/api/{route}", {"model": "smollm2", **body})
    assert (reply.status, list(reply.json)) == (400, ["error"])
    assert words in reply.json["error"]

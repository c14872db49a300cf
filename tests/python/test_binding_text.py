"""Tokenizers, chats, generators, the hub and the service from Python, against the command and transformers."""

import json
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizers
from transformers import AutoTokenizer

from tests.makers.scripted import END, VOCABULARY, ids_of
from tests.makers.scripted_assistant import save_scripted_assistant
from tests.makers.smollm2 import smollm2_gguf
from tests.python.hub_site import REPO, wait_until
from tests.python.mock_remote import ROLE, STALL, Reply, chunk, refuse
from tests.support.package import hearth as package

QUESTION = "Why is the sky blue?"
GREEDY = {"num_beams": 1, "repetition_penalty": 1, "no_repeat_ngram_size": 0, "max_tokens": 50}
TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]


@pytest.fixture(scope="module")
def model():
    return package.Model(smollm2_gguf("Q4_0"), threads=1, max_tokens=12)


@pytest.fixture(scope="module")
def assistant(tmp_path_factory):
    return package.Model(save_scripted_assistant(tmp_path_factory.mktemp("assistant") / "model"), threads=1, **GREEDY)


def test_the_tokenizer_equals_hugging_faces(smollm2):
    ours, theirs = package.Tokenizer(smollm2), AutoTokenizer.from_pretrained(smollm2)
    text, chat = "<|im_start|>naïve 🙂\0 世界", [{"role": "user", "content": "Hé"}]
    tokens = ours.encode(text)
    assert (tokens.dtype, tokens.tolist()) == (np.int32, theirs.encode(text))
    assert ours.decode(tokens, keep_special=True) == text == b"".join(map(ours.piece, tokens)).decode()
    stream = ours.text_stream()
    assert "".join(map(stream.push, tokens)) + stream.finish() == ours.decode(tokens.tolist()) == text[12:]
    assert ours.encode(text, parse_special=False)[0] != tokens[0]
    assert (ours.encode("").shape, ours.decode([])) == ((0,), "")
    assert ours.render_chat(chat) == theirs.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    assert ours.encode_chat("Hé").tolist() == theirs.encode(ours.render_chat(chat))
    assert ours.render_chat(chat, template="{{ eos_token }}{{ n }}", variables={"n": 3}) == "<|im_end|>3"
    assert ours.special_tokens == {name: getattr(theirs, f"{name}_id") for name in theirs.special_tokens_map}
    assert (ours.vocabulary_size, ours.has_template) == (len(theirs), True)
    assert theirs.eos_token_id in ours.end_tokens


def test_a_chat_equals_the_commands(hearth, model):
    flags = ["--max-tokens", 12, "--system", "Be brief.", "--temperature", 0.8, "--seed", 5, "--threads", 1]
    expected = hearth("run", smollm2_gguf("Q4_0"), QUESTION, *flags, "--json").json
    asked = {"system": "Be brief.", "temperature": 0.8, "seed": np.int64(5)}
    stream = model.stream(QUESTION, **asked)
    pieces, answer = list(stream), stream.answer()
    assert len(pieces) > 5
    assert "".join(pieces) == str(answer) == expected["text"]
    assert (answer.tokens, answer.finish_reason) == (expected["tokens"], expected["finish_reason"])
    assert (answer.stats.prompt_tokens, answer.stats.seed) == (expected["prompt_tokens"], 5)
    assert package.chat(smollm2_gguf("Q4_0"), QUESTION, threads=1, max_tokens=12, **asked).text == answer.text
    assert pickle.loads(pickle.dumps(answer)) == answer


def test_logits_and_logprobs_equal_the_commands(hearth, model, smollm2, tmp_path):
    answer = model.chat("The capital of France", raw=True, logprobs=2, max_tokens=3)
    prompt = tokenizers.Tokenizer.from_file(str(smollm2 / "tokenizer.json")).encode("The capital of France").ids
    tokens = prompt + answer.tokens
    hearth("score", smollm2_gguf("Q4_0"), "--tokens", ",".join(map(str, tokens)), "--logits", tmp_path / "logits.npy")
    expected = np.load(tmp_path / "logits.npy")
    np.testing.assert_array_equal(model.logits(tokens), expected)
    for entry, row in zip(answer.logprobs, expected[len(prompt) - 1 : -1], strict=True):
        assert list(entry.alternatives) == np.argsort(-row)[:2].tolist()
        assert entry.logprob == pytest.approx(row[entry.token] - np.logaddexp.reduce(row.astype(float)), abs=1e-4)


def test_beams_constraints_and_biases(model):
    best = model.chat(QUESTION, num_beams=2, num_return_sequences=2, max_tokens=3)
    assert [other.score <= best.score and other.text != best.text for other in best.others] == [True]
    assert best.text == "".join(model.stream(QUESTION, num_beams=2, max_tokens=3))
    assert json.loads(model.chat(QUESTION, json_schema={"enum": ["é"]}).text) == "é"
    assert model.chat(QUESTION, choice=("no", "yes")).text in ("no", "yes")
    assert model.chat(QUESTION, logit_bias={np.int32(100): 100}, max_tokens=2).tokens == [100, 100]


def test_tools_reasoning_and_split_characters(assistant):
    answer = assistant.chat("1", tools=TOOLS)
    assert (answer.reasoning, answer.text.strip(), answer.finish_reason) == ("Hm so", "Wait here", "tool_calls")
    assert [(call.name, call.arguments) for call in answer.tool_calls] == [("add", {"a": 1}), ("add", {"a": 2})]
    result = {"role": "tool", "tool_call_id": answer.message["tool_calls"][0]["id"], "content": "2"}
    chat = [{"role": "user", "content": "1"}, answer.message, result]
    assert list(assistant.stream(chat, tools=TOOLS)) == ["Caf", "é", " au", " lait", "!!"]
    assert assistant.chat("1", variables={"enable_thinking": False}).text == "Café au lait!!"


def test_the_loop_by_hand(endless_model):
    generator = package.Model(endless_model.read_bytes(), threads=1).generator()
    generator.set_chat("")
    start = len(generator.sequence())
    assert [generator.next(), generator.text, generator.end_token] == [*ids_of("h"), "h", None]
    assert [generator.next(), generator.next(), generator.is_done] == [*ids_of("i"), None, True]
    assert (generator.end_token, generator.answer().text) == (VOCABULARY.ids[END], "hi")
    generator.rewind(start)
    logits = generator.logits()
    assert ([logits.argmax()], generator.end_token) == (ids_of("h"), None)
    logits[ids_of("X")] = 100
    generator.set_logits(logits)
    assert [generator.next(), generator.next()] == ids_of("XY")
    generator.append(generator.sequence()[-2:-1])
    assert generator.sequence()[start:].tolist() == ids_of("XYX")
    generator.cancel()
    with pytest.raises(package.CancelledError):
        generator.next()
    assert [generator.next()] == ids_of("Y")


@pytest.mark.parametrize("search", [{"num_beams": 2}, {"temperature": 0.1}], ids=str)
def test_each_answer_has_its_own_end_token(near_model, search):
    generator = package.Model(near_model, threads=1).generator(num_return_sequences=2, max_tokens=5, **search)
    generator.set_chat("Hi")
    while not generator.is_done:
        generator.next()
    answers = [generator.answer(), *generator.answer().others]
    ends = [VOCABULARY.ids[END] if answer.finish_reason == "stop" else -1 for answer in answers]
    assert generator.end_token == VOCABULARY.ids[END]
    assert [package._core.generator_answer(generator._pointer, index).contents.end_token for index in (0, 1)] == ends


def test_threads_share_a_model(model):
    prompts = ["One, two,", "The capital of Peru", "def main("]
    alone = [model.chat(prompt, raw=True).tokens for prompt in prompts]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda prompt: model.chat(prompt, raw=True).tokens, prompts)) == alone


def test_another_thread_runs_during_a_prompt_and_cancels_it(endless_model):
    """The prompt would take hours."""
    stream = package.stream(endless_model, "X" * 1_000_000, raw=True, threads=1)
    threading.Timer(0.1, stream.cancel).start()
    with pytest.raises(package.CancelledError):
        next(stream)
    with pytest.raises(package.CancelledError, match="before its answer was done"):
        stream.answer()


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda model: model.chat("Hi", temprature=1), package.InvalidInputError, 'did you mean "temperature"'),
        (lambda model: model.chat("Hi", top_p=2), ValueError, "top_p cannot be"),
        (lambda model: model.chat("Hi", top_p=float("nan")), ValueError, "top_p cannot be"),
        (lambda model: model.chat("Hi", stop=object()), TypeError, "no JSON form"),
        (lambda model: model.chat("Hi", threads=2), ValueError, "give it when opening"),
        (lambda model: model.stream("a " * 9000), package.ContextExceededError, "8192"),
        (lambda model: model.chat("\ud800"), ValueError, "surrogate"),
        (lambda model: model.chat(b"Hi"), TypeError, "not bytes"),
        (lambda model: model.chat([{"content": "Hi"}]), ValueError, "role"),
        (lambda model: model.chat("Hi", raw=True, system="x"), ValueError, "raw prompt"),
        (lambda model: model.generator().append([1 << 32]), ValueError, "4294967296"),
        (lambda model: model.generator().append([1.5]), ValueError, "integers"),
        (lambda model: model.generator().rewind(-1), ValueError, "cannot be -1"),
        (lambda model: model.generator().sequence(1), ValueError, "no sequence 1"),
        (lambda model: model.generator().set_logits([0]), ValueError, "49152 numbers"),
        (lambda model: model.tokenizer.piece(1 << 32), ValueError, "not in the vocabulary"),
        (lambda model: model.tokenizer.text_stream().push(-1), ValueError, "not in the vocabulary"),
        (lambda model: pickle.dumps(model), TypeError, "open another"),
        (lambda model: package.Model("/no/such.gguf"), FileNotFoundError, "/no/such.gguf"),
        (lambda model: package.Model(f"{smollm2_gguf('Q4_0')}\0x"), ValueError, "NUL"),
        (lambda model: package.Model(b"GGUF"), package.DamagedError, "cut short"),
        (lambda model: package.Model(smollm2_gguf("Q4_0"), memory="1MB"), MemoryError, "memory"),
    ],
)
def test_mistakes_raise_their_cause(model, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(model)


def test_notices_are_logged(near_model, caplog):
    package.chat(near_model, "A" * 100, raw=True, truncate=True, threads=1)
    assert [(record.name, record.getMessage()[:17]) for record in caplog.records] == [("hearth", "dropped the first")]


def test_inspecting_converting_and_profiling(hearth, near_model, tmp_path):
    steps, output = [], tmp_path / "模型 q8.gguf"
    package.convert(near_model, output, "Q8_0", progress=lambda *step: steps.append(step))
    hearth("convert", near_model, tmp_path / "expected.gguf", "--type", "Q8_0")
    assert output.read_bytes() == (tmp_path / "expected.gguf").read_bytes()
    assert steps[-1][0] == steps[-1][1] > 0
    with pytest.raises(ZeroDivisionError):
        package.convert(near_model, tmp_path / "unfinished.gguf", "Q8_0", progress=lambda *_: 1 / 0)
    assert len(list(tmp_path.iterdir())) == 2
    model = package.Model(output, profile=True, threads=1)
    assert model.chat("Hi").text == "near"
    assert model.profile("trace")["traceEvents"]
    assert model.describe()["encodings"] == package.inspect(output)["encodings"]
    assert package.devices(threads=3)["threads"] == 3
    assert {option.name: option.scope for option in package.options()}.items() > {("top_k", "call"), ("mmap", "model")}


def test_a_model_by_name(site, near_model, monkeypatch):
    for name, value in {**site.env, "OLLAMA_MODELS": site.root}.items():
        monkeypatch.delenv(name) if value is None else monkeypatch.setenv(name, str(value))
    content, steps = near_model.read_bytes(), []
    site.hub.publish(REPO, {"tiny-Q4_0.gguf": content})
    assert package.inspect(REPO)["context_length"] == 64
    with pytest.raises(package.HearthError, match="cache"):
        package.pull(REPO, offline=True)
    pulled = package.pull(REPO, progress=lambda *step: steps.append(step))
    assert (pulled.path.read_bytes(), pulled.format, steps[-1]) == (content, "gguf", (len(content),) * 2)
    assert package.stored_models() == [pulled]
    assert package.remove(REPO) == len(content)
    assert package.stored_models() == []
    assert list(package.stream(REPO, "Hi", threads=1, draft=REPO)) == list("near")
    with pytest.raises(package.NotFoundError, match="acme/other"):
        package.Model("acme/other")


def test_the_service_follows_its_route(near_model, remote):
    def service(route):
        return package.Service(near_model, route=route, remote=remote.url, remote_model="m", remote_key="k", threads=1)

    local = service("local").chat("Hi")
    assert (local.text, local.stats.source, remote.count_connections()) == ("near", "local", 0)
    stream = service("remote").stream("Hi", system="Be brief.", max_tokens=9)
    assert (list(stream), stream.answer().stats.source) == (["far", " away"], "remote")
    request = remote.requests[0]
    assert (request.headers["Authorization"], request.body["messages"][0]["content"]) == ("Bearer k", "Be brief.")
    assert service("local-first").chat("A" * 100).text == "far away"
    assert service("local").chat("ne", raw=True).text == "ar"
    remote.replies = [refuse(401, "bad key")]
    assert service("remote-first").chat("Hi").text == "near"
    with pytest.raises(package.HearthError, match="refuses the key"):
        service("remote").chat("Hi")
    remote.replies = [Reply([ROLE, chunk(content="first"), STALL])]
    assert next(service("remote").stream("Hi")) == "first"
    wait_until(lambda: remote.requests[-1].is_left)

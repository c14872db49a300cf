"""Every way in which exporters feed a decoder, on a toy whose logits depend on each earlier token and its position."""

import json

import numpy as np
import onnx
import pytest

from tests.makers.vocabulary import SentencePiece
from tests.reference.diverse_beams import diverse_beam_search
from tests.support.logits import log_softmax, score
from tests.support.session import Session

VOCABULARY, WIDTH, CONTEXT = 384, 32, 128
RANDOM = np.random.default_rng(0)
WEIGHTS = {
    name: RANDOM.normal(0, deviation, shape).astype(np.float32)
    for name, deviation, shape in [
        ("words", 0.3, (VOCABULARY, WIDTH)),
        ("places", 0.3, (CONTEXT, WIDTH)),
        ("head", 1, (WIDTH, VOCABULARY)),
    ]
}
TOKENS = RANDOM.integers(0, VOCABULARY, 45).tolist()

INPUTS = "int64[batch, sequence] input_ids, int64[batch, total] attention_mask, int64[batch, sequence] position_ids"
PAST = f'float[batch, past, {WIDTH}] "past_key_values.0.key"'
PRESENT = f'float[batch, total, {WIDTH}] "present.0.key"'
EMBED = """
    one = Constant <value = int64 {1}> ()
    second = Constant <value = int64[1] {1}> ()
    third = Constant <value = int64[1] {2}> ()
    end = Constant <value = int64[1] {9999}> ()
    word = Gather(words, input_ids)
    place = Gather(places, position_ids)
    new = Mul(word, place)
    mask = Cast <to = 1> (attention_mask)
    weights = Unsqueeze(mask, third)
    count = Shape <start = 1> (input_ids)
    first = Neg(count)
"""
JOIN = '"present.0.key" = Concat <axis = 1> ("past_key_values.0.key", new)  all = Mul("present.0.key", weights)\n'
CAUSAL = "sums = CumSum(all, one)  seen = Slice(sums, first, end, second)\n"
HEAD = "turned = Sin(seen)  logits = MatMul(turned, head)"
KEEP = "sums = CumSum(all, one)  from = Neg(%s)  seen = Slice(sums, from, end, second)\n"
# As in a merged export, the branch with a past is right for one token only.
MERGED = """seen = If (use_cache_branch) <
    then_branch = t () => (float[?, ?, ?] a) { sum = ReduceSum(all, second)  no = Sub(new, new)  a = Add(sum, no) },
    else_branch = e () => (float[?, ?, ?] b) { b = CumSum(new, one) }>
"""
FORMS = {
    "past": (f"{INPUTS}, {PAST}", JOIN + CAUSAL),
    "no past": (INPUTS, "all = Mul(new, weights)" + CAUSAL),
    "merged": (f"{INPUTS}, {PAST}, bool[1] use_cache_branch", JOIN + MERGED),
    "last row": (f"{INPUTS}, {PAST}", JOIN + KEEP % "second"),
    "last row, no past": (INPUTS, "all = Mul(new, weights)" + KEEP % "second"),
    "rows to keep": (
        f"{INPUTS}, {PAST}, int64 num_logits_to_keep",
        JOIN + "kept = Reshape(num_logits_to_keep, second)" + KEEP % "kept",
    ),
}


def expected_logits(tokens):
    return np.sin((WEIGHTS["words"][tokens] * WEIGHTS["places"][: len(tokens)]).cumsum(0)) @ WEIGHTS["head"]


def greedy(tokens, count):
    tokens = list(tokens)
    for _ in range(count):
        tokens.append(int(expected_logits(tokens)[-1].argmax()))
    return tokens[-count:]


def save(folder, form):
    inputs, nodes = FORMS[form]
    outputs = f"float[batch, rows, {VOCABULARY}] logits" + (f", {PRESENT}" if PAST in inputs else "")
    header = '<ir_version: 8, opset_import: ["" : 17]>'
    model = onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {{ {EMBED} {nodes} {HEAD} }}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in WEIGHTS.items())
    onnx.save(model, folder / "model.onnx")
    config = {"architectures": ["ToyForCausalLM"], "model_type": "toy", "max_position_embeddings": CONTEXT}
    (folder / "config.json").write_text(json.dumps(config))
    SentencePiece(VOCABULARY).write_to_folder(folder)
    return folder / "model.onnx"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("chunk", [1, 7, 20, 256])
def test_scoring_and_generating(hearth, tmp_path, form, chunk):
    model = save(tmp_path, form)
    options = ["--prefill-chunk", chunk]
    np.testing.assert_allclose(score(hearth, model, TOKENS, *options), expected_logits(TOKENS), atol=1e-4)
    text = "the quick brown fox jumps over the lazy dog"
    prompt = hearth("tokenize", model, text, "--json").json["tokens"]
    answer = hearth("run", model, text, "--raw", "--max-tokens", 12, "--ignore-eos", "--json", *options).json
    assert answer["tokens"] == greedy(prompt, 12)


@pytest.mark.parametrize("form", FORMS)
def test_beams_and_samples(hearth, tmp_path, form):
    model = save(tmp_path, form)
    prompt = hearth("tokenize", model, "a fox", "--json").json["tokens"]
    flags = ["--raw", "--max-tokens", 10, "--ignore-eos", "--num-return-sequences", 4, "--json"]

    def exact(tokens):
        return log_softmax(expected_logits([*prompt, *tokens])[-1])

    beams = hearth("run", model, "a fox", *flags, "--num-beams", 4).json["sequences"]
    assert [tuple(beam["tokens"]) for beam in beams] == [
        each for _, each in diverse_beam_search(exact, [], 10, 4, 1, 0)
    ]
    for sample in hearth("run", model, "a fox", *flags, "--temperature", 1, "--seed", 1).json["sequences"]:
        tokens = sample["tokens"]
        assert sample["score"] == pytest.approx(np.mean([exact(tokens[:i])[tokens[i]] for i in range(10)]), abs=1e-4)


@pytest.mark.parametrize("form", ["past", "no past", "merged", "rows to keep"])
def test_a_session_needs_only_the_ids(libhearth, tmp_path, form):
    session = Session(libhearth, save(tmp_path, form))
    assert [port.name for port in session.inputs if not port.optional] == ["input_ids"]
    rows = [TOKENS[:9], TOKENS[9:18]]
    logits = session.run({"input_ids": np.array(rows)})["logits"]
    np.testing.assert_allclose(logits, [expected_logits(row) for row in rows], atol=1e-4)


def test_the_description(hearth, tmp_path):
    description = hearth("inspect", save(tmp_path, "past"), "--json").json
    expected = {"format": "onnx", "architecture": "toy", "context_length": CONTEXT, "tier": "exported"}
    assert {key: description[key] for key in expected} == expected
    assert description["tier_reason"]
    assert description["memory"]["kv_per_token"] == 4 * WIDTH
    assert description["inputs"][3] == {
        "name": "past_key_values.0.key",
        "type": "float32",
        "shape": ["batch", "past", WIDTH],
    }


def test_float_weights_are_quantised_when_asked(libhearth, tmp_path):
    session = Session(libhearth, save(tmp_path, "past"), quantize="Q8_0")
    assert session.describe()["encodings"]["Q8_0"] >= VOCABULARY * WIDTH * 34 // 32
    error = np.abs(session.run({"input_ids": np.array([TOKENS])})["logits"][0] - expected_logits(TOKENS))
    assert 1e-4 < error.mean() < 0.05

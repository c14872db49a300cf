"""What genai_config.json says: names, end tokens and search defaults."""

import pytest

from tests.reference.tiny_decoder import CONTEXT, tiny_decoder


@pytest.fixture
def run(hearth, tmp_path):
    def generate(*options, model=None, search=None, **parts):
        folder = tiny_decoder(**parts).save(tmp_path, model, search)
        return hearth("run", folder, "a", "--raw", "--json", "--seed", 1, *options)

    return generate


@pytest.mark.parametrize("tier", ["paged", "exported"])
def test_names_are_patterns_and_never_formats(run, tier):
    inputs = {"past_key_names": "%s%n k%d", "past_value_names": "v%d%d"}
    outputs = {"present_key_names": "%d", "present_value_names": "%n%d%s"}
    model = {"decoder": {"filename": "model.onnx", "inputs": inputs, "outputs": outputs}}
    renamed = run("--tier", tier, model=model, pasts=["%s%n k0", "v0%d"], presents=["0", "%n0%s"])
    assert renamed.json["tokens"] == run("--tier", tier).json["tokens"]


def test_end_tokens(run):
    tokens = run().json["tokens"]
    last = next(token for token in tokens[3:] if token not in tokens[:3])
    for model in ({"eos_token_id": last}, {"eos_token_id": [2, last]}, {"eos_token_id": None, "pad_token_id": last}):
        result = run(model=model).json
        assert result["finish_reason"] == "stop"
        assert result["tokens"] == tokens[: tokens.index(last)]


@pytest.mark.parametrize(("given", "length"), [(9, 9), (0, CONTEXT), (CONTEXT, CONTEXT)])
def test_max_length_counts_the_prompt(run, given, length):
    result = run("--ignore-eos", search={"max_length": given})
    assert result.json["prompt_tokens"] + len(result.json["tokens"]) == length
    assert "ignoring" not in result.stderr


@pytest.mark.parametrize(
    ("search", "options"),
    [
        ({"top_k": 5, "top_p": 0}, ["--do-sample", "--top-k", 5]),
        ({"top_k": 0, "top_p": 0.8, "temperature": 9}, ["--top-k", 0, "--top-p", 0.8, "--temperature", 9]),
        ({"top_k": 0, "top_p": 1}, ["--do-sample", "--top-k", 0]),
        ({"top_k": 0, "top_p": 0}, []),
        ({"top_k": 0}, []),
        ({"top_k": 1}, []),
        ({"do_sample": False, "repetition_penalty": 3}, ["--repetition-penalty", 3]),
    ],
)
def test_search_defaults(run, search, options):
    tokens = run(search={"do_sample": True} | search).json["tokens"]
    assert tokens == run(*options).json["tokens"]
    assert (tokens == run().json["tokens"]) == (not options)


def test_notices(run):
    quiet = run("--max-tokens", 4, search={"num_beams": 1, "early_stopping": True, "past_present_share_buffer": True})
    assert "ignoring" not in quiet.stderr
    decoder = {"filename": "model.onnx", "session_options": {"custom_ops_library": "ops.so"}}
    noisy = run("--max-tokens", 4, model={"colour": 1, "decoder": decoder}, search={"top_q": 1})
    assert noisy.json["tokens"] == quiet.json["tokens"]
    for key in ("model.colour", "search.top_q", "custom_ops_library"):
        assert noisy.stderr.count(key) == 1

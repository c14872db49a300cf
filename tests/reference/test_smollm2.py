"""A real model against transformers in float32 on the same weights, and against llama.cpp."""

import json
import math

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.makers.checkpoint import read_bf16_folder
from tests.makers.gguf_file import read_gguf, rounded
from tests.makers.smollm2 import smollm2_gguf, smollm2_gguf_by_llama_cpp
from tests.reference.oracles import FLOAT_BOUND, INT8_BOUND, forward, llama_cpp_logits, transformers_logits
from tests.support.logits import log_softmax, score

Q8_CACHE_BOUND = 0.01
QUANTISED = ["Q8_0", "Q4_0"]
CHATS = {
    "question": [{"role": "user", "content": "Why is the sky blue?"}],
    "code": [
        {"role": "system", "content": "You write short Python."},
        {"role": "user", "content": "Reverse a linked list."},
    ],
    "turns": [
        {"role": "user", "content": "My name is Zoë and I live in 東京."},
        {"role": "assistant", "content": "Nice to meet you!"},
        {"role": "user", "content": "What is my name?"},
    ],
}


@pytest.fixture(scope="module")
def checkpoint(smollm2):
    return read_bf16_folder(smollm2)


@pytest.fixture(scope="module")
def published(smollm2):
    """The folder as transformers itself reads it."""
    return AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32).eval()


@pytest.fixture(scope="module")
def published_logits(published, novel_tokens):
    return forward(published, novel_tokens)


@pytest.fixture
def assert_close_both_ways(hearth, novel_tokens, assert_close):
    def check(reference, model, *options, label):
        assert_close(reference, score(hearth, model, novel_tokens, *options), INT8_BOUND, label)
        exact = score(hearth, model, novel_tokens, *options, "--activations", "f32")
        assert_close(reference, exact, FLOAT_BOUND, f"{label}, f32 activations")

    return check


def test_bf16(hearth, smollm2, novel_tokens, published_logits, assert_close):
    assert_close(published_logits, score(hearth, smollm2, novel_tokens), FLOAT_BOUND, "safetensors")
    assert_close(published_logits, score(hearth, smollm2_gguf("BF16"), novel_tokens), FLOAT_BOUND, "GGUF")


def test_q8_cache(hearth, smollm2, novel_tokens, published_logits, assert_close):
    assert_close(published_logits, score(hearth, smollm2, novel_tokens, "--kv-type", "q8"), Q8_CACHE_BOUND)
    types = ("f16", "q8")
    f16, q8 = (hearth("inspect", smollm2, "--kv-type", kind, "--json").json["memory"]["kv_per_token"] for kind in types)
    assert q8 / f16 == (64 + 4) / (2 * 64)


def test_f16(hearth, checkpoint, novel_tokens, assert_close):
    path = smollm2_gguf("F16")
    reference = transformers_logits(read_gguf(path, checkpoint.config), novel_tokens)
    assert_close(reference, score(hearth, path, novel_tokens), FLOAT_BOUND, "GGUF")


@pytest.mark.parametrize("kind", QUANTISED)
def test_rounded_as_the_gguf_package_does(smollm2, checkpoint, novel_tokens, assert_close_both_ways, kind):
    reference = transformers_logits(rounded(checkpoint, kind), novel_tokens)
    assert_close_both_ways(reference, smollm2_gguf(kind), label="GGUF")
    assert_close_both_ways(reference, smollm2, "--quantize", kind, label="at load")


@pytest.mark.parametrize("kind", QUANTISED)
def test_quantised_by_llama_cpp(checkpoint, novel_tokens, assert_close_both_ways, kind):
    path = smollm2_gguf_by_llama_cpp(kind)
    assert_close_both_ways(transformers_logits(read_gguf(path, checkpoint.config), novel_tokens), path, label="GGUF")


def test_against_llama_cpp(hearth, novel_tokens, assert_close):
    path = smollm2_gguf("F16")
    assert_close(llama_cpp_logits(path, novel_tokens), score(hearth, path, novel_tokens), FLOAT_BOUND, "F16")


def test_perplexity(hearth, smollm2, novel_tokens, published_logits):
    losses = [-log_softmax(row)[token] for row, token in zip(published_logits[:-1], novel_tokens[1:], strict=True)]
    result = hearth("score", smollm2, "--tokens", ",".join(map(str, novel_tokens)), "--json").json
    assert result["perplexity"] == pytest.approx(math.exp(sum(losses) / len(losses)), rel=1e-3)


@pytest.mark.parametrize("penalty", [1.0, 1.3])
@pytest.mark.parametrize("chat", CHATS)
def test_greedy_chats_equal_transformers(hearth, smollm2, published, chat, penalty):
    tokenizer = AutoTokenizer.from_pretrained(smollm2)
    prompt = tokenizer.apply_chat_template(CHATS[chat], add_generation_prompt=True, return_tensors="pt")
    length = prompt["input_ids"].shape[1]
    output = published.generate(**prompt, do_sample=False, max_new_tokens=48, repetition_penalty=penalty)
    expected = output[0, length:].tolist()
    ended = expected[-1] == tokenizer.eos_token_id
    if ended:
        expected.pop()

    options = ["--kv-type", "f32", "--max-tokens", 48, "--repetition-penalty", penalty, "--json"]
    for model in (smollm2, smollm2_gguf("BF16")):
        answer = hearth("run", model, "--messages", "-", *options, stdin=json.dumps(CHATS[chat]).encode()).json
        assert answer["prompt_tokens"] == length
        assert answer["tokens"] == expected
        assert answer["text"] == tokenizer.decode(expected)
        assert answer["finish_reason"] == ("stop" if ended else "length")

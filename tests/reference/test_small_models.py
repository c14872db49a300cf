"""Small random models against transformers: one feature at a time, then each weight type."""

import functools
from dataclasses import dataclass

import gguf
import pytest
import torch
from tokenizers import Tokenizer

from tests.makers.checkpoint import Checkpoint
from tests.makers.gguf_file import read_gguf, rounded
from tests.makers.small import random_model, random_tokens, save_folder, save_gguf, small_config
from tests.makers.vocabulary import SentencePiece
from tests.reference.families import as_gguf, as_mlx, as_transformers_saves, random_checkpoint
from tests.reference.features import FEATURES, SWITCH, Feature
from tests.reference.oracles import (
    FLOAT_BOUND,
    INT8_BOUND,
    forward,
    llama_cpp_logits,
    transformers_logits,
    transformers_model,
)
from tests.support.llama_cpp_model import quantize
from tests.support.logits import Logits, mean_kl, score

# With nothing narrower than float32 in the way, only the order of sums differs.
EXACT = ["--kv-type", "f32", "--activations", "f32"]
EXACT_BOUND = 1e-9


def features_in(*forms):
    return [name for name, feature in FEATURES.items() if not set(forms) & set(feature.lacking)]


@dataclass(frozen=True)
class Case:
    feature: Feature
    model: Checkpoint
    tokens: list[int]
    reference: Logits


@functools.cache
def case_of(name):
    feature = FEATURES[name]
    model, tokens = random_checkpoint(feature.config), random_tokens(feature.config, feature.length)
    return Case(feature, model, tokens, transformers_logits(model, tokens))


@pytest.fixture
def case(name):
    return case_of(name)


@pytest.mark.parametrize("name", FEATURES)
def test_a_mistake_would_show(case):
    for index, mistake in enumerate(case.feature.mistakes):
        assert mean_kl(case.reference, transformers_logits(mistake(case.model), case.tokens)) > 10 * FLOAT_BOUND, index


@pytest.mark.parametrize("name", FEATURES)
def test_feature(hearth, case, tmp_path, assert_close):
    forms = {
        "safetensors": save_folder(case.model, tmp_path / "whole"),
        "shards": save_folder(case.model, tmp_path / "shards", shards=3),
        "as transformers saves it": as_transformers_saves(case.model, tmp_path / "resaved", max_shard_size="400KB"),
    }
    if "GGUF" not in case.feature.lacking:
        forms["GGUF"] = as_gguf(case.model, tmp_path / "model.gguf")
    for form, path in forms.items():
        assert mean_kl(case.reference, score(hearth, path, case.tokens, *EXACT)) < EXACT_BOUND, form
    assert mean_kl(case.reference, score(hearth, path, case.tokens, *EXACT, "--kernels", "c")) < EXACT_BOUND
    for form in sorted(forms.keys() & {"safetensors", "GGUF"}):
        assert_close(case.reference, score(hearth, forms[form], case.tokens), FLOAT_BOUND, form)


@pytest.mark.parametrize("name", features_in("GGUF", "llama.cpp"))
def test_llama_cpp_reads_the_made_gguf_alike(case, tmp_path, assert_close):
    """Otherwise Hearth and the maker could share a misreading of the format."""
    logits = llama_cpp_logits(as_gguf(case.model, tmp_path / "model.gguf"), case.tokens, threads=1, float_cache=True)
    assert_close(case.reference, logits, FLOAT_BOUND)


@pytest.mark.parametrize("name", features_in("MLX"))
def test_mlx_conversion(hearth, case, tmp_path, assert_close):
    folder = as_mlx(case.model, tmp_path / "mlx", case.feature.for_mlx)
    assert_close(case.reference, score(hearth, folder, case.tokens, *EXACT), EXACT_BOUND)


@pytest.mark.parametrize(
    "name", ["phi3-window", "phi3-longrope-after", "ragged-llama", "gemma4", "lfm2", "qwen3.5", "qwen3-moe"]
)
def test_decoding_across_the_switch_equals_whole_passes(hearth, case, tmp_path):
    folder = save_folder(case.model, tmp_path)
    text = "the quick brown fox jumps over the lazy dog and runs far away"
    tokens = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    prompt_length, model = len(tokens), transformers_model(case.model)
    assert prompt_length < SWITCH
    while len(tokens) < SWITCH + 24:
        tokens.append(int(forward(model, tokens)[-1].argmax()))

    options = ["--raw", "--prefill-chunk", 7, "--ignore-eos", "--max-length", len(tokens), "--json", *EXACT]
    assert hearth("run", folder, text, *options).json["tokens"] == tokens[prompt_length:]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=["F16", "BF16"])
@pytest.mark.parametrize("name", ["biases", "ragged-phi3"])
def test_half_width_safetensors(hearth, case, tmp_path, assert_close, dtype):
    halved = transformers_model(case.model).to(dtype)
    halved.save_pretrained(tmp_path)
    SentencePiece(case.model.config["vocab_size"]).write_to_folder(tmp_path)
    weights = {name: values.float().numpy() for name, values in halved.state_dict().items()}
    reference = transformers_logits(Checkpoint(case.model.config, weights), case.tokens)
    assert_close(reference, score(hearth, tmp_path, case.tokens, *EXACT), EXACT_BOUND)


@pytest.mark.parametrize("kind", ["Q8_0", "Q4_0"])
@pytest.mark.parametrize("tied", [False, True], ids=["untied", "tied"])
@pytest.mark.parametrize("family", ["llama", "phi3"])
def test_quantize_at_load(hearth, tmp_path, assert_close, family, tied, kind):
    """The feed-forward's way down is no whole number of blocks, and stays as it is."""
    config = small_config(family, tie_word_embeddings=tied, vocab_size=397, intermediate_size=200)
    model, tokens = random_model(config), random_tokens(config, 80)
    reference = transformers_logits(rounded(model, kind), tokens)
    assert mean_kl(reference, transformers_logits(model, tokens)) > FLOAT_BOUND
    forms = {"safetensors": save_folder(model, tmp_path), "GGUF": save_gguf(model, tmp_path / "model.gguf")}
    for form, path in forms.items():
        assert_close(reference, score(hearth, path, tokens, "--quantize", kind, *EXACT), EXACT_BOUND, form)


@pytest.mark.parametrize("kind", ["Q6_K", "Q4_0"])
@pytest.mark.parametrize("tied", [False, True], ids=["untied", "tied"])
@pytest.mark.parametrize("family", ["llama", "phi3"])
def test_wide_enough_for_q6_k(hearth, tmp_path, assert_close, family, tied, kind):
    config = small_config(family, tie_word_embeddings=tied, vocab_size=397, hidden_size=256, intermediate_size=512)
    model, tokens = random_model(config), random_tokens(config, 80)
    path = tmp_path / "quantised.gguf"
    quantize(save_gguf(model, tmp_path / "float.gguf"), path, kind)
    assert {tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors} == {"F32", "Q6_K", kind}

    reference = transformers_logits(read_gguf(path, config), tokens)
    assert mean_kl(reference, transformers_logits(model, tokens)) > FLOAT_BOUND
    assert_close(reference, score(hearth, path, tokens, *EXACT), EXACT_BOUND, "f32 activations")
    assert_close(reference, score(hearth, path, tokens), INT8_BOUND)
    assert_close(reference, score(hearth, path, tokens, "--kernels", "c"), INT8_BOUND, "plain C")

"""`convert` against llama.cpp: each family runs alike in both, and the quantised files are no larger and no worse."""

import inspect
import textwrap

import gguf
import numpy as np
import pytest
from tokenizers import Tokenizer

from tests.makers.checkpoint import Checkpoint
from tests.makers.gguf_file import read_gguf
from tests.makers.small import random_model, random_tokens, save_folder, small_config
from tests.makers.smollm2 import smollm2_gguf_by_llama_cpp
from tests.reference.families import as_mlx, as_transformers_saves, random_checkpoint
from tests.reference.features import EXPERTS, FEATURES, family
from tests.reference.oracles import llama_cpp_logits
from tests.reference.test_gguf_tokenizers import assert_agree, common_ground
from tests.reference.test_small_models import EXACT, EXACT_BOUND, case_of
from tests.support.llama_cpp_model import quantize
from tests.support.logits import mean_kl, score
from tests.support.tokenizer import PARSE_SPECIAL, random_texts

F16_BOUND = 1e-4
KINDS = ["Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q4_0"]
REFUSED = {"smollm3-own-layers": "layers without RoPE"}
FOR_HEARTH_ONLY = {"tuned-yarn", "qwen2-window", "qwen3-moe-partly-dense", "lfm2-biases"}


def convert(hearth, source, path, kind):
    hearth("convert", source, path, "--type", kind)
    return path


@pytest.mark.parametrize("name", FEATURES)
def test_feature(hearth, tmp_path, assert_close, name):
    case, path = case_of(name), tmp_path / "model.gguf"
    folder = as_transformers_saves(case.model, tmp_path / "saved")
    done = hearth("convert", folder, path, "--type", "F32", expect=3 if name in REFUSED else 0)
    if name in REFUSED:
        assert REFUSED[name] in done.stderr
        return
    assert ("only Hearth" in done.stderr) == (name in FOR_HEARTH_ONLY)
    assert mean_kl(case.reference, score(hearth, path, case.tokens, *EXACT)) < EXACT_BOUND
    from_memory = convert(hearth, save_folder(case.model, tmp_path / "as held"), tmp_path / "other.gguf", "F32")
    assert mean_kl(case.reference, score(hearth, from_memory, case.tokens, *EXACT)) < EXACT_BOUND

    ours = score(hearth, convert(hearth, folder, path, "F16"), case.tokens)
    assert_close(case.reference, ours, F16_BOUND, "F16")
    if name not in FOR_HEARTH_ONLY and "llama.cpp" not in case.feature.lacking:
        assert_close(ours, llama_cpp_logits(path, case.tokens), F16_BOUND, "in llama.cpp")


def test_the_bias_after_reordered_heads_keeps_its_order(hearth, tmp_path):
    case = case_of("qwen3.5")
    bias = np.linspace(-1, 1, case.model.config["hidden_size"], dtype="f4")
    weights = case.model.weights | {"model.layers.0.linear_attn.out_proj.bias": bias}
    folder = save_folder(Checkpoint(case.model.config, weights), tmp_path / "model")
    path = convert(hearth, folder, tmp_path / "model.gguf", "F32")
    assert mean_kl(score(hearth, folder, case.tokens, *EXACT), score(hearth, path, case.tokens, *EXACT)) < EXACT_BOUND


@pytest.mark.parametrize("name", ["gpt2", "mixtral", "gemma3"])
def test_from_mlx(hearth, tmp_path, assert_close, name):
    case = case_of(name)
    path = convert(hearth, as_mlx(case.model, tmp_path / "mlx", case.feature.for_mlx), tmp_path / "model.gguf", "F32")
    assert_close(case.reference, score(hearth, path, case.tokens, *EXACT), EXACT_BOUND)


@pytest.mark.parametrize("bits", [3, 4])
def test_from_quantised_mlx(hearth, tmp_path, assert_close, bits):
    from mlx_lm import convert as convert_to_mlx  # noqa: PLC0415

    case, folder = case_of("mixtral"), tmp_path / "mlx"
    source = as_mlx(case.model, tmp_path / "floats", case.feature.for_mlx)
    convert_to_mlx(str(source), str(folder), quantize=True, q_bits=bits)
    path = convert(hearth, folder, tmp_path / "model.gguf", "F32")
    assert_close(score(hearth, folder, case.tokens, *EXACT), score(hearth, path, case.tokens, *EXACT), EXACT_BOUND)
    assert "requantising" in hearth("convert", folder, path, "--type", "Q4_0").stderr


WIDE = {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 9}
MIXTURES = {
    "llama": small_config("llama", **WIDE, num_key_value_heads=1),
    "phi3": small_config("phi3", **WIDE | {"num_hidden_layers": 3}, tie_word_embeddings=True),
    "ragged": small_config("llama", hidden_size=160, intermediate_size=200, head_dim=32),
    "mixtral": family("mixtral", hidden_size=256, intermediate_size=64, num_local_experts=8),
    "qwen3-moe": family("qwen3_moe", **EXPERTS | {"moe_intermediate_size": 256}, norm_topk_prob=True),
}


def tensors_of(path):
    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


@pytest.mark.parametrize("name", MIXTURES)
def test_the_mixtures_are_llama_cpps_with_less_error(hearth, tmp_path, name):
    folder = save_folder(random_checkpoint(MIXTURES[name]), tmp_path / "model")
    source = convert(hearth, folder, tmp_path / "source.gguf", "F32")
    originals = tensors_of(source)
    for kind in KINDS:
        quantize(source, tmp_path / "theirs.gguf", kind)
        files = [
            tensors_of(convert(hearth, folder, tmp_path / "ours.gguf", kind)),
            tensors_of(tmp_path / "theirs.gguf"),
        ]
        ours, theirs = ({name: tensor.tensor_type.name for name, tensor in file.items()} for file in files)
        assert ours == theirs, kind
        for key, original in originals.items():
            ours, theirs = (
                np.linalg.norm(gguf.dequantize(file[key].data, file[key].tensor_type) - original.data) for file in files
            )
            assert ours <= theirs, (kind, key)


@pytest.mark.parametrize("kind", KINDS)
def test_llama_cpp_runs_the_quantised_files(hearth, tmp_path, assert_close, kind):
    config = small_config("llama", hidden_size=256, intermediate_size=288)
    path = convert(hearth, save_folder(random_model(config), tmp_path / "model"), tmp_path / "model.gguf", kind)
    tokens = random_tokens(config, 60)
    unpacked = score(hearth, save_folder(read_gguf(path, config), tmp_path / "unpacked"), tokens, *EXACT)
    assert_close(unpacked, llama_cpp_logits(path, tokens), 0.004)


# ---- SmolLM2 ----

QUESTIONS = ["Why is the sky blue?", "Plan a day in Lisbon for me.", "Write a short letter of thanks to a neighbour."]


@pytest.fixture(scope="module")
def texts(hearth, smollm2, novel_tokens):
    """Prose, code and a chat, as tokens, with the original's logits."""
    tokenizer = Tokenizer.from_file(str(smollm2 / "tokenizer.json"))
    chat = ""
    for question in QUESTIONS:
        answer = hearth("run", smollm2, question, "--max-tokens", 90, "--json").json["text"]
        chat += f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n{answer}<|im_end|>\n"
    code = inspect.getsource(textwrap.dedent) + inspect.getsource(textwrap.indent)
    all_tokens = [tokens[:320] for tokens in (novel_tokens, tokenizer.encode(code).ids, tokenizer.encode(chat).ids)]
    return [(tokens, score(hearth, smollm2, tokens, *EXACT)) for tokens in all_tokens]


def divergence(hearth, path, texts):
    return np.mean([mean_kl(reference, score(hearth, path, tokens, *EXACT)) for tokens, reference in texts])


@pytest.mark.parametrize("kind", KINDS)
def test_smollm2_is_no_larger_and_no_worse(hearth, smollm2, texts, tmp_path, record_property, kind):
    ours, theirs = convert(hearth, smollm2, tmp_path / "model.gguf", kind), smollm2_gguf_by_llama_cpp(kind)
    measured, bound = divergence(hearth, ours, texts), divergence(hearth, theirs, texts)
    record_property("divergence", (measured, bound, f"{measured / bound - 1:+.0%} on llama.cpp's {bound:.5f}"))
    assert measured <= bound * (0.9 if kind == "Q4_0" else 1)
    assert ours.stat().st_size <= theirs.stat().st_size


def test_smollm2_in_llama_cpp(hearth, libhearth, smollm2, texts, tmp_path, assert_close):
    path = convert(hearth, smollm2, tmp_path / "model.gguf", "F16")
    tokens, reference = texts[0]
    assert_close(reference[:128], llama_cpp_logits(path, tokens[:128]), F16_BOUND)
    samples = [common_ground(text, "smollm") for text in random_texts(2, 200, ["<|im_start|>"])]
    assert_agree(libhearth, path, samples, PARSE_SPECIAL)

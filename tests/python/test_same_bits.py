"""Same input, same bits: logits do not depend on threads, prefill chunks, or the way that the weights were loaded."""

import itertools

import numpy as np
import pytest

from tests.makers.small import random_model, random_tokens, save_folder, save_gguf, small_config
from tests.support.logits import score

THREADS = [1, 2, 5]
CHUNKS = [1, 7, 512]
# Each is a ceiling, so a processor that lacks one runs the level below again.
KERNELS = ["c", "avx2", "avxvnni", "avx512"]

# Row counts that fill no whole panel, shared K and V heads, and a window that cuts through tiles.
CONFIGS = {
    "llama": small_config(
        "llama", vocab_size=397, hidden_size=96, num_attention_heads=6, num_key_value_heads=2, attention_bias=True
    ),
    "phi3": small_config(
        "phi3", vocab_size=397, hidden_size=64, num_attention_heads=2, num_key_value_heads=2, sliding_window=75
    ),
}


def assert_same_bits(hearth, model, tokens, common, variants):
    first, *others = variants
    expected = score(hearth, model, tokens, *common, *first)
    assert expected.std() > 0.1
    for variant in others:
        actual = score(hearth, model, tokens, *common, *variant)
        rows = np.flatnonzero((expected.view(np.uint32) != actual.view(np.uint32)).any(axis=1))
        assert len(rows) == 0, f"{variant} differs from {first}"


def splits(pairs):
    return [["--threads", threads, "--prefill-chunk", chunk] for threads, chunk in pairs]


@pytest.mark.parametrize("kernels", KERNELS)
@pytest.mark.parametrize("kind", ["F32", "F16", "BF16", "Q8_0", "Q4_0"])
@pytest.mark.parametrize("family", CONFIGS)
def test_threads_and_chunks(hearth, tmp_path, family, kind, kernels):
    path = save_gguf(random_model(CONFIGS[family]), tmp_path / "model.gguf", kind)
    variants = splits(itertools.product(THREADS, CHUNKS))
    assert_same_bits(hearth, path, random_tokens(CONFIGS[family], 530), ["--kernels", kernels], variants)


@pytest.mark.parametrize("option", [["--kv-type", "f32"], ["--activations", "f32"]], ids=" ".join)
def test_threads_and_chunks_at_full_precision(hearth, tmp_path, option):
    path = save_gguf(random_model(CONFIGS["llama"]), tmp_path / "model.gguf", "Q4_0")
    variants = splits(itertools.product(THREADS, CHUNKS))
    assert_same_bits(hearth, path, random_tokens(CONFIGS["llama"], 530), option, variants)


@pytest.mark.parametrize("weights", [[], ["--quantize", "Q8_0"], ["--quantize", "Q4_0"]], ids=["BF16", "Q8_0", "Q4_0"])
def test_threads_and_chunks_on_a_real_model(hearth, smollm2, weights):
    """Each count and each size once: the small models run every pair."""
    tokens = random_tokens({"vocab_size": 49152}, 512)
    assert_same_bits(hearth, smollm2, tokens, weights, splits([(1, 512), (5, 7), (2, 1)]))


@pytest.mark.parametrize("kernels", KERNELS)
@pytest.mark.parametrize("kind", ["F16", "Q8_0", "Q4_0"])
@pytest.mark.parametrize("form", ["gguf", "folder"])
def test_pack_cache_and_mmap(hearth, tmp_path, form, kind, kernels):
    model = random_model(CONFIGS["llama"])
    if form == "gguf":
        path, weights = save_gguf(model, tmp_path / "model.gguf", kind), []
    else:
        path, weights = save_folder(model, tmp_path / "model"), [] if kind == "F16" else ["--quantize", kind]
    packs = tmp_path / "packs"
    off, on = ["--pack-cache", ""], ["--pack-cache", packs]
    # The first run with the cache fills it, and the later ones read it.
    variants = [off, [*off, "--no-mmap"], on, on, [*on, "--no-mmap"]]
    assert_same_bits(hearth, path, random_tokens(model.config, 40), ["--kernels", kernels, *weights], variants)
    assert any(packs.iterdir())

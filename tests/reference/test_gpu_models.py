"""Whole models on the GPU providers, against transformers. lavapipe is slow, so the texts are short."""

import json

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from tests.makers.checkpoint import read_bf16_folder
from tests.makers.genai import smollm2_genai
from tests.makers.gguf_file import rounded
from tests.makers.small import save_folder
from tests.makers.smollm2 import smollm2_gguf, smollm2_mlx
from tests.reference.features import FEATURES
from tests.reference.oracles import FLOAT_BOUND, transformers_logits
from tests.reference.test_small_models import EXACT, EXACT_BOUND, case_of
from tests.reference.texts import MINILM, TEXTS, least_cosine
from tests.support import devices
from tests.support.logits import mean_kl, score

TOKENS = 512 if devices.IS_REAL else 32
PROVIDERS = ["cuda", "vulkan"] if devices.IS_REAL else ["vulkan"]


def run_on(hearth, provider, *arguments):
    """Reading stdout as JSON shows that the validation layers said nothing."""
    result = hearth(*arguments, "--provider", provider, "--json", env=getattr(devices, provider)())
    assert "Validation" not in result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def logits_on(hearth, tmp_path):
    def run(provider, model, tokens, *options):
        file = tmp_path / "logits.npy"
        run_on(hearth, provider, "score", model, "--tokens", ",".join(map(str, tokens)), "--logits", file, *options)
        return np.load(file)

    return run


@pytest.fixture(scope="module")
def q4_0_logits(smollm2, novel_tokens):
    return transformers_logits(rounded(read_bf16_folder(smollm2), "Q4_0"), novel_tokens[:TOKENS])


@pytest.mark.parametrize("provider", PROVIDERS)
def test_smollm2_as_gguf(logits_on, novel_tokens, q4_0_logits, assert_close, provider):
    logits = logits_on(provider, smollm2_gguf("Q4_0"), novel_tokens[:TOKENS], "--require-provider")
    assert_close(q4_0_logits, logits, FLOAT_BOUND)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("form", ["genai", "mlx"])
def test_smollm2_as_planes(hearth, logits_on, novel_tokens, assert_close, provider, form):
    """The CPU's exact path, which other tests hold to ONNX Runtime and to MLX's weights, is the reference."""
    model, tokens = smollm2_genai("int4") if form == "genai" else smollm2_mlx(), novel_tokens[:TOKENS]
    exact = score(hearth, model, tokens, "--activations", "f32")
    assert_close(exact, logits_on(provider, model, tokens, "--require-provider"), FLOAT_BOUND)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_smollm2_split_by_a_small_budget(hearth, logits_on, novel_tokens, q4_0_logits, assert_close, provider):
    model, options = smollm2_gguf("Q4_0"), ["--device-memory", "48MiB", "--activations", "f32"]
    described = run_on(hearth, provider, "inspect", model, *options)
    device, cpu = described["placement"]
    assert (device["provider"], cpu["provider"]) == (provider, "cpu")
    assert 20 < device["nodes"] < cpu["nodes"]
    assert "may use 48.0 MiB" in described["fallbacks"][0]["reason"]
    assert_close(q4_0_logits, logits_on(provider, model, novel_tokens[:TOKENS], *options), FLOAT_BOUND)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("form", ["gguf", "genai"])
def test_smollm2_decodes_with_one_submission_a_step(hearth, provider, form):
    model = smollm2_gguf("Q4_0") if form == "gguf" else smollm2_genai("int4")
    ask = ["run", model, "--raw", "Once upon a", "--max-tokens", 4, "--draft", "none", "--activations", "f32"]
    answer = run_on(hearth, provider, *ask, "--require-provider")
    assert answer["tokens"] == hearth(*ask, "--provider", "cpu", "--json").json["tokens"]
    share = answer["placement"][0]
    assert (share["provider"], share["submissions"], share["recordings"]) == (provider, 4, 1)
    assert share["bytes_copied"] < 4 * (4 * 49152 + 1024)  # the logits, at most
    assert devices.IS_REAL or share["weight_bytes_in_place"] > 30 * share["weight_bytes_copied"]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("model", [MINILM, "Xenova/all-MiniLM-L6-v2:onnx/model.onnx"])
def test_minilm(hearth, record_property, provider, model):
    texts = TEXTS[:4]
    vectors = run_on(hearth, provider, "embed", model, *texts, "--require-provider")["embeddings"]
    cosine = least_cosine(np.array(vectors, np.float32), SentenceTransformer(MINILM).encode(texts))
    record_property("cosine", (cosine, 0.9999))
    assert cosine > 0.9999


@pytest.mark.parametrize("name", FEATURES)
def test_every_family_on_cuda(logits_on, tmp_path, name):
    """Those with layers that have no kernel are split with the CPU."""
    case = case_of(name)
    logits = logits_on("cuda", save_folder(case.model, tmp_path / "model"), case.tokens, *EXACT)
    assert mean_kl(case.reference, logits) < EXACT_BOUND

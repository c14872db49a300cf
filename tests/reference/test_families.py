"""What families have beyond their small random models' logits: wrappers, real weights, refusals and same bits."""

import copy
import json

import gguf
import numpy as np
import pytest
import torch
from huggingface_hub import snapshot_download
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

from tests.makers.checkpoint import Checkpoint
from tests.makers.family_gguf import write_family_gguf
from tests.makers.optimum_export import DISTILGPT2
from tests.makers.small import save_folder
from tests.makers.vocabulary import SentencePiece
from tests.reference.families import as_gguf, convert_with_mlx
from tests.reference.oracles import FLOAT_BOUND, forward, llama_cpp_logits, transformers_model
from tests.reference.test_small_models import EXACT, EXACT_BOUND, case_of
from tests.support.llama_cpp_model import quantize
from tests.support.logits import score
from tests.support.refusal import refusal

EYES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
WRAPPERS = {
    "gemma3": {"model_type": "gemma3", "vision_config": EYES, "vocab_size": 384},
    "gemma4": {
        "model_type": "gemma4",
        "vocab_size": 384,
        "vision_config": EYES | {"num_key_value_heads": 2, "head_dim": 8},
    },
    "mistral": {
        "model_type": "mistral3",
        "vision_config": EYES | {"model_type": "pixtral"},
        "tie_word_embeddings": False,
    },
    "lfm2": {"model_type": "lfm2_vl", "vision_config": EYES, "projector_hidden_size": 16},
    "qwen3.5": {
        "model_type": "qwen3_5",
        "vision_config": {
            "hidden_size": 16,
            "intermediate_size": 16,
            "depth": 1,
            "num_heads": 2,
            "out_hidden_size": 128,
        },
    },
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_multimodal_checkpoint_runs_its_text_part(hearth, tmp_path, assert_close, name):
    case, folder = case_of(name), tmp_path / "whole"
    config = AutoConfig.for_model(**copy.deepcopy(WRAPPERS[name] | {"text_config": case.model.config}))
    whole, text = AutoModelForImageTextToText.from_config(config, dtype=torch.float32), transformers_model(case.model)
    whole.model.language_model.load_state_dict(text.model.state_dict())
    whole.lm_head.load_state_dict(text.lm_head.state_dict())
    whole.save_pretrained(folder)
    SentencePiece(case.model.config["vocab_size"]).write_to_folder(folder)

    assert_close(case.reference, score(hearth, folder, case.tokens, *EXACT), EXACT_BOUND)
    notices = hearth("run", folder, "a", "--max-tokens", 1).stderr
    assert "only its text part runs" in notices
    assert "no use for" not in notices
    if name in ("gemma3", "gemma4", "qwen3.5"):
        saved = json.loads((folder / "config.json").read_text())
        saved["text_config"] |= case.model.config  # mlx-lm knows only the older spelling
        (folder / "config.json").write_text(json.dumps(saved))
        converted = convert_with_mlx(folder, tmp_path / "mlx")
        assert_close(case.reference, score(hearth, converted, case.tokens, *EXACT), EXACT_BOUND, "MLX")


def dialect(removed=(), added=None, renamed=("", ""), more_tensors=()):
    def edit(writer, tensors):
        for key in removed:
            del writer.kv_data[0][f"{writer.arch}.{key}"]
        for key, value in (added or {}).items():
            writer.add_key_value(f"{writer.arch}.{key}", value, gguf.GGUFValueType.get_type(value))
        for name in [name for name in tensors if renamed[0] and renamed[0] in name]:
            tensors[name.replace(*renamed)] = tensors.pop(name)
        tensors.update({name: np.ones(32, np.float32) for name in more_tensors})

    return edit


GEMMA3_UNSTATED = ["attention.layer_norm_rms_epsilon", "rope.scaling.type", "rope.scaling.factor"]
DIALECTS = {
    "gemma3 in Ollama": dialect(
        [*GEMMA3_UNSTATED, "rope.freq_base", "rope.freq_base_swa", "context_length"],
        {"rope.global.freq_base": 1e6, "rope.local.freq_base": 1e4, "context_length": 131072},
        more_tensors=["v.post_layernorm.weight", "mm.mm_soft_emb_norm.weight"],
    ),
    "gemma4-experts in Ollama": dialect(
        renamed=("ffn_down_exps.scale", "ffn_gate_inp.per_expert_scale"), more_tensors=["a.conv1d.0.weight"]
    ),
    "lfm2 in Ollama": dialect(
        ["feed_forward_length"], {"feed_forward_length": 300}, ("token_embd_norm", "output_norm")
    ),
    "qwen3.5 in Ollama": dialect(
        ["attention.head_count_kv"],
        {"attention.head_count_kv": [0, 0, 0, 2]},
        ("ssm_dt.bias", "ssm_dt"),
        ["mtp.fc.weight"],
    ),
    "qwen3.5 with a draft layer": dialect(
        ["block_count", "full_attention_interval"],
        {"block_count": 5, "nextn_predict_layers": 1, "attention.recurrent_layers": [True] * 3 + [False] * 2},
        more_tensors=["blk.4.attn_norm.weight"],
    ),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_a_dialect_of_gguf(hearth, tmp_path, assert_close, name):
    case, path = case_of(name.split()[0]), tmp_path / "model.gguf"
    write_family_gguf(case.model, SentencePiece(case.model.config["vocab_size"]), path, DIALECTS[name])
    assert_close(case.reference, score(hearth, path, case.tokens, *EXACT), EXACT_BOUND)


def test_distilgpt2(hearth, assert_close):
    folder = snapshot_download(
        DISTILGPT2,
        allow_patterns=["config.json", "generation_config.json", "tokenizer*.json", "model.safetensors"],
    )
    model, text = (
        AutoModelForCausalLM.from_pretrained(folder).eval(),
        "The Battle of Austerlitz was fought in 1805, and",
    )
    prompt = AutoTokenizer.from_pretrained(folder)(text).input_ids
    tokens = model.generate(torch.tensor([prompt]), max_new_tokens=40, do_sample=False)[0].tolist()
    answer = hearth("run", folder, text, "--raw", "--max-tokens", 40, "--json", *EXACT)
    assert answer.json["tokens"] == tokens[len(prompt) :]
    assert "no use for" not in answer.stderr
    assert_close(forward(model, tokens), score(hearth, folder, tokens), FLOAT_BOUND)


@pytest.mark.parametrize("name", ["qwen3-moe", "gemma4", "gemma4-experts", "lfm2-biases", "qwen3.5", "gpt2"])
def test_threads_and_chunks_change_no_bit(hearth, tmp_path, name):
    case = case_of(name)
    folder = save_folder(case.model, tmp_path)
    for settings in ([], ["--quantize", "Q4_0"]):
        expected = score(hearth, folder, case.tokens, *settings, "--threads", 1)
        for threads, chunk in ((1, 1), (2, 3), (3, 37)):
            actual = score(hearth, folder, case.tokens, *settings, "--threads", threads, "--prefill-chunk", chunk)
            assert np.array_equal(actual, expected), (settings, threads, chunk)


@pytest.mark.parametrize("name", ["qwen3-moe", "mixtral", "gemma4", "lfm2", "qwen3.5"])
def test_a_gguf_that_llama_cpp_quantised(hearth, tmp_path, assert_close, name):
    """Against llama.cpp on the same weights in F32, as rounded activations would send tokens to other experts."""
    case, quantised = case_of(name), tmp_path / "quantised.gguf"
    widened = as_gguf(case.model, tmp_path / "float.gguf")
    quantize(widened, quantised, "Q4_0")
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(quantised).tensors}
    assert any("ffn_down" in key and tensor.tensor_type.name == "Q4_0" for key, tensor in tensors.items())
    reader = gguf.GGUFReader(widened, "r+")
    for tensor in reader.tensors:
        tensor.data[...] = gguf.dequantize(tensors[tensor.name].data, tensors[tensor.name].tensor_type)
    reader.data.flush()
    reference = llama_cpp_logits(widened, case.tokens, threads=1, float_cache=True)
    assert_close(reference, score(hearth, quantised, case.tokens, *EXACT), FLOAT_BOUND)


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("gemma3", {"use_bidirectional_attention": True}, "use_bidirectional_attention"),
        ("gemma3", {"hidden_activation": "relu"}, '"relu"'),
        ("gemma3", {"layer_types": ["full_attention"]}, "must list 7 layers"),
        ("gemma3", {"model_type": "gemma3", "text_config": {"model_type": "gemma3n_text"}}, '"gemma3n_text"'),
        ("gemma4", {"num_kv_shared_layers": 6}, "no layer makes"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ("lfm2", {"layer_types": ["conv", "mamba", "conv"]}, '"mamba"'),
        ("lfm2", {"conv_L_cache": 0}, "0 taps"),
        ("qwen3-moe", {"num_experts_per_tok": 7}, "7 experts for each token"),
        ("qwen3.5", {"linear_num_key_heads": 4}, "cannot share 4"),
        ("qwen2", {"rope_scaling": {"rope_type": "spiral"}}, '"spiral"'),
    ],
)
def test_a_variant_that_is_not_understood_is_refused(hearth, tmp_path, name, changes, words):
    model = case_of(name).model
    folder = save_folder(Checkpoint(model.config | changes, model.weights), tmp_path)
    assert words in refusal(hearth, "run", folder, "a", expect=3)


@pytest.mark.parametrize("name", ["lfm2", "qwen3.5"])
def test_beams_through_a_recurrent_state(hearth, tmp_path, name):
    model = case_of(name).model
    folder, text = save_folder(model, tmp_path), "the quick brown fox jumps over the lazy dog"
    prompt = hearth("tokenize", folder, text, "--json").json["tokens"]
    search = {"num_beams": 3, "max_new_tokens": 20, "min_new_tokens": 20, "do_sample": False}
    expected = transformers_model(model).generate(torch.tensor([prompt]), **search)[0].tolist()
    options = ["--raw", "--num-beams", 3, "--max-tokens", 20, "--min-length", len(expected), "--json", *EXACT]
    assert hearth("run", folder, text, *options).json["tokens"] == expected[len(prompt) :]


def test_yarn_lengthens_the_context(hearth, tmp_path):
    model = case_of("yarn").model
    folder = save_folder(Checkpoint(model.config | {"max_position_embeddings": 128}, model.weights), tmp_path)
    assert hearth("inspect", folder, "--json").json["context_length"] == 8 * 128

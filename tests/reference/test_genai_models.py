"""What ONNX Runtime GenAI's builder and Optimum export, against ONNX Runtime GenAI and transformers."""

import copy
import json
import subprocess
import time

import onnxruntime_genai
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.makers.genai import build, save_random, smollm2_genai
from tests.makers.optimum_export import DISTILGPT2, distilgpt2_onnx
from tests.makers.phi3_onnx import FILE, write_folder
from tests.makers.small import random_tokens, small_config
from tests.reference.features import SWITCH, long_rope
from tests.reference.oracles import FLOAT_BOUND, forward
from tests.support.logits import score
from tests.support.paths import BUILD

# Both sides round their activations to int8, each in its own way.
INT4_BOUND = 0.006
SMALL_BOUND = 1e-9
EXACT = ["--kv-type", "f32", "--activations", "f32"]
QUESTION = "Why is the sky blue?"


def genai_after(folder, prompt, room):
    model = onnxruntime_genai.Model(str(folder))
    search = onnxruntime_genai.GeneratorParams(model)
    search.set_search_options(max_length=len(prompt) + room)
    generator = onnxruntime_genai.Generator(model, search)
    generator.append_tokens(prompt)
    return generator


def onnx_runtime_logits(folder, tokens):
    return genai_after(folder, tokens, 1).get_output("logits")[0]


def genai_tokens(folder, prompt, count):
    """Greedy, and without the end token."""
    generator = genai_after(folder, prompt, count)
    while not generator.is_done():
        generator.generate_next_token()
    return generator.get_sequence(0)[len(prompt) :].tolist()


def describe(hearth, folder):
    return hearth("inspect", folder, "--json").json


@pytest.mark.parametrize(("precision", "bound"), [("fp32", FLOAT_BOUND), ("int4", INT4_BOUND)])
def test_smollm2_logits(hearth, novel_tokens, assert_close, precision, bound):
    folder, tokens = smollm2_genai(precision), novel_tokens[:256]
    assert_close(onnx_runtime_logits(folder, tokens), score(hearth, folder, tokens, "--tier", "paged"), bound)
    paged, exported = (score(hearth, folder, tokens[:64], *EXACT, "--tier", tier) for tier in ("paged", "exported"))
    assert_close(exported, paged, SMALL_BOUND, "paged, from as exported")


@pytest.mark.parametrize("precision", ["fp32", "int4"])
def test_smollm2_is_as_small_as_from_safetensors(hearth, smollm2, precision):
    """The tied embedding is held once, and only looking up the angles takes more nodes."""
    native, imported = describe(hearth, smollm2), describe(hearth, smollm2_genai(precision))
    assert (imported["format"], imported["tier"]) == ("genai", "paged")
    assert imported["parameters"] == native["parameters"]
    assert imported["nodes"]["optimised"] <= native["nodes"]["optimised"] + 3


def test_smollm2_greedy_text_equals_genai(hearth):
    folder = smollm2_genai("fp32")
    tokenizer = onnxruntime_genai.Tokenizer(onnxruntime_genai.Model(str(folder)))
    messages = json.dumps([{"role": "user", "content": QUESTION}])
    prompt = tokenizer.encode(tokenizer.apply_chat_template(messages, add_generation_prompt=True))
    answer = hearth("run", folder, QUESTION, "--kv-type", "f32", "--max-tokens", 48, "--json").json
    assert answer["prompt_tokens"] == len(prompt)
    assert answer["text"] == tokenizer.decode(genai_tokens(folder, prompt, 48))


def test_smollm2_int4_chats_by_folder_and_by_file(hearth):
    folder = smollm2_genai("int4")
    arguments = ["What is the capital of France?", "--max-tokens", 16]
    answer = hearth("run", folder, *arguments)
    assert "Paris" in answer.stdout
    assert answer.stderr == ""
    assert hearth("run", folder / "model.onnx", *arguments).stdout == answer.stdout


def test_the_genai_example(hearth):
    folder, text = smollm2_genai("int4"), "Once upon a time"
    printed = subprocess.run([BUILD / "examples" / "genai", folder, text], capture_output=True, check=True)
    assert (
        printed.stdout.decode()
        == hearth("run", folder, text, "--raw", "--max-tokens", 64, "--json").json["text"] + "\n"
    )


def family(model_type, architecture, **changes):
    config = small_config("llama", vocab_size=512, num_key_value_heads=2, **changes)
    return config | {"model_type": model_type, "architectures": [f"{architecture}ForCausalLM"]}


GEMMA3 = family(
    "gemma3_text",
    "Gemma3",
    head_dim=48,
    num_hidden_layers=6,
    sliding_window=24,
    query_pre_attn_scalar=40,
    tie_word_embeddings=True,
    rope_local_base_freq=100.0,
)
FAMILIES = {
    "phi3-4k": family("phi3", "Phi3", original_max_position_embeddings=1024),
    "phi3-longrope": family("phi3", "Phi3", original_max_position_embeddings=SWITCH, rope_scaling=long_rope(16)),
    "qwen3": family("qwen3", "Qwen3", head_dim=48, tie_word_embeddings=True),
    "gemma3": GEMMA3,
}


def check_small_model(hearth, assert_close, folder, tiers):
    """On each side of LongRoPE's switch, in chunks so that the past is used; then one token at a time."""
    assert describe(hearth, folder)["tier"] == tiers[0]
    for length in (SWITCH, SWITCH + 30):
        tokens = random_tokens({"vocab_size": 500}, length)
        expected = onnx_runtime_logits(folder, tokens)
        for tier in tiers:
            logits = score(hearth, folder, tokens, *EXACT, "--tier", tier, "--prefill-chunk", 20)
            assert_close(expected, logits, SMALL_BOUND, f"{tier}, {length} tokens")
    prompt = hearth("tokenize", folder, QUESTION, "--json").json["tokens"]
    expected = genai_tokens(folder, prompt, 24)
    for tier in tiers:
        answer = hearth("run", folder, QUESTION, "--raw", "--max-tokens", 24, *EXACT, "--tier", tier, "--json").json
        assert answer["tokens"] == expected


@pytest.mark.parametrize("precision", ["fp32", "int4"])
@pytest.mark.parametrize("name", FAMILIES)
def test_small_families(hearth, tmp_path, assert_close, name, precision):
    source = save_random(copy.deepcopy(FAMILIES[name]), tmp_path / "source")
    folder = build(source, tmp_path / "built", precision, "accuracy_level=1")
    check_small_model(hearth, assert_close, folder, ["paged", "exported"])


@pytest.mark.parametrize("kv_heads", [4, 2])
def test_the_multi_head_attention_form(hearth, tmp_path, assert_close, kv_heads):
    source = save_random(family("llama", "Llama") | {"num_key_value_heads": kv_heads}, tmp_path / "source")
    folder = build(source, tmp_path / "built", "int4", "accuracy_level=1", group_attention=False)
    assert "not GroupQueryAttention" in hearth("inspect", folder).stdout
    check_small_model(hearth, assert_close, folder, ["exported"])


def test_a_pruned_head_is_paged_and_scores_every_token(hearth, tmp_path, assert_close):
    source, tokens = save_random(FAMILIES["qwen3"], tmp_path / "source"), random_tokens(FAMILIES["qwen3"], 20)
    expected = onnx_runtime_logits(build(source, tmp_path / "whole", "fp32"), tokens)
    pruned = build(source, tmp_path / "pruned", "fp32", "prune_lm_head=true")
    for tier in ("paged", "exported"):
        assert_close(expected, score(hearth, pruned, tokens, *EXACT, "--tier", tier), SMALL_BOUND, tier)


def test_only_quantised_weights_go_to_the_pack_cache(hearth, tmp_path):
    """A float embedding is read where it lies."""
    folder = write_folder(small_config("phi3", vocab_size=8192), tmp_path / "model")
    time.sleep(2)  # a file that changed a moment ago is never cached
    env, arguments = {"HEARTH_CACHE": tmp_path / "cache"}, ["run", folder, QUESTION, "--max-tokens", 8, "--json"]
    cold, warm, copied = (hearth(*arguments, *more, env=env).json["tokens"] for more in ([], [], ["--no-mmap"]))
    assert cold == warm == copied
    (pack,) = tmp_path.glob("cache/**/*.pack")
    assert pack.stat().st_size == pytest.approx(describe(hearth, folder)["encodings"]["INT4"], rel=0.01)


def test_a_paged_folder_stores_prompts_and_speculates(hearth, tmp_path):
    folder = write_folder(small_config("phi3"), tmp_path / "model")
    arguments = ["run", folder, QUESTION * 5, "--max-tokens", 30, "--ignore-eos", "--logprobs", 0, "--json"]
    quick = [*arguments, "--prompt-cache", tmp_path / "prompts", "--draft", folder]
    plain, _, again = (hearth(*words).json for words in ([*arguments, "--no-speculate"], quick, quick))
    assert again["logprobs"] == plain["logprobs"]
    assert again["cached_tokens"] >= 32
    assert again["accepted_tokens"] > 10


def test_the_form_of_the_published_phi3(hearth, tmp_path, assert_close):
    config = small_config("phi3", vocab_size=512, hidden_size=192, num_attention_heads=2, num_key_value_heads=2)
    check_small_model(hearth, assert_close, write_folder(config, tmp_path / "exact", 1), ["paged", "exported"])
    folder, tokens = write_folder(config, tmp_path / "published"), random_tokens(config, 100)
    assert_close(onnx_runtime_logits(folder, tokens), score(hearth, folder / FILE, tokens), INT4_BOUND, "level 4")


def test_distilgpt2_as_optimum_exports_it(hearth, assert_close):
    folder, text = distilgpt2_onnx(), "The history of the city begins with"
    model = AutoModelForCausalLM.from_pretrained(DISTILGPT2, dtype=torch.float32).eval()
    tokenizer = AutoTokenizer.from_pretrained(DISTILGPT2)
    prompt = tokenizer(text, return_tensors="pt")
    tokens = model.generate(**prompt, do_sample=False, max_new_tokens=32, repetition_penalty=1.3)[0].tolist()
    answer = hearth("run", folder, text, "--raw", "--max-tokens", 32, "--repetition-penalty", 1.3, "--json").json
    assert answer["tokens"] == tokens[prompt["input_ids"].shape[1] :]
    assert text + answer["text"] == tokenizer.decode(tokens)
    assert_close(forward(model, tokens), score(hearth, folder, tokens, "--prefill-chunk", 16), FLOAT_BOUND)

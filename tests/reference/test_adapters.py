"""LoRA adapters against PEFT: each form of adapter on each form of model, and the ones that do not fit."""

import copy
import json
import shutil

import gguf
import numpy as np
import pytest
import safetensors.numpy
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from tests.makers.genai import build, save_random
from tests.makers.gguf_file import read_gguf, row_order, tensor_names
from tests.makers.small import random_model, random_tokens, save_folder, save_gguf, small_config
from tests.reference.families import as_gguf, as_transformers_saves, random_checkpoint
from tests.reference.features import FEATURES
from tests.reference.oracles import FLOAT_BOUND, INT8_BOUND, forward, llama_cpp_logits, transformers_model
from tests.reference.test_genai_models import FAMILIES
from tests.support.library import HearthError
from tests.support.logits import mean_kl, score
from tests.support.package import hearth as package
from tests.support.refusal import refusal
from tests.support.server import Server
from tests.support.session import Session

pytestmark = pytest.mark.filterwarnings("ignore")
EXACT = ["--kv-type", "f32", "--activations", "f32"]
EXACT_BOUND = 1e-9
LLAMA = small_config("llama", vocab_size=520, num_key_value_heads=2)
PHI3 = small_config("phi3", vocab_size=520, num_key_value_heads=2, original_max_position_embeddings=1024)
TOKENS = random_tokens(LLAMA, 70)
ENDS = ["embed_tokens", "lm_head", "k_proj"]
CASES = {
    "queries and values": (LLAMA, {"r": 8, "lora_alpha": 16}),
    "every product": (LLAMA, {"r": 20, "lora_alpha": 10, "target_modules": "all-linear"}),
    "fused products": (PHI3, {"r": 3, "target_modules": "all-linear"}),
    "embedding and output": (LLAMA, {"r": 17, "target_modules": ENDS}),
    "tied embedding": (LLAMA | {"tie_word_embeddings": True}, {"r": 4, "target_modules": ENDS}),
    "one layer, rsLoRA": (LLAMA, {"r": 16, "use_rslora": True, "layers_to_transform": [1]}),
    "patterns": (
        LLAMA,
        {
            "target_modules": "all-linear",
            "rank_pattern": {"up_proj": 1, "layers.1.self_attn.q_proj": 33},
            "alpha_pattern": {"proj": 99, r"^model\.layers\.0\.mlp\.up_proj": 2, "^v_proj": 50, "self_attn.v_proj": 3},
        },
    ),
}


def trained(model, folder, size=0.4, **settings):
    """The model under a random adapter, which PEFT saves in `folder`."""
    adapted, random = get_peft_model(model, LoraConfig(**settings)), torch.Generator().manual_seed(0)
    for name, weight in adapted.named_parameters():
        if "lora_" in name:
            columns = 16 if "lora_embedding_A" in name else weight.shape[-1]
            weight.data = torch.randn(weight.shape, generator=random) * size / columns**0.5
    adapted.save_pretrained(folder)
    return adapted.eval()


def convert(adapted, config, path, kind=np.float32):
    """By llama.cpp's conventions. GGUF has one alpha, so each module's own scale goes into its second matrix."""
    alpha, writer = 4.0, gguf.GGUFWriter(path, config["model_type"])
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, alpha)
    names = tensor_names(config | {"tie_word_embeddings": False})
    for name, layer in adapted.base_model.model.named_modules():
        if not hasattr(layer, "lora_A"):
            continue
        if layer.lora_A:
            down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
        else:
            down, up = layer.lora_embedding_A["default"].T, layer.lora_embedding_B["default"]
        up = up[row_order(config, f"{name}.weight", len(up))] * layer.scaling["default"] * up.shape[1] / alpha
        for suffix, matrix in (("a", down), ("b", up)):
            writer.add_tensor(f"{names[f'{name}.weight']}.lora_{suffix}", matrix.detach().numpy().astype(kind, "C"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def using(path):
    return ["--adapter", f"mine={path}", "--use-adapter", "mine"]


@pytest.mark.parametrize("name", CASES)
def test_each_adapter_on_each_model(hearth, tmp_path, assert_close, name):
    config, settings = CASES[name]
    base = random_model(config)
    adapted = trained(transformers_model(base), tmp_path / "peft", **settings)
    expected = forward(adapted, TOKENS)
    adapters = [tmp_path / "peft", convert(adapted, config, tmp_path / "lora.gguf")]
    models = [save_folder(base, tmp_path / "base"), save_gguf(base, tmp_path / "base.gguf")]
    models.append(build(models[0], tmp_path / "genai", "fp32"))
    for model in models:
        plain = score(hearth, model, TOKENS)
        assert mean_kl(expected, plain) > 100 * FLOAT_BOUND
        assert score(hearth, model, TOKENS, *using(adapters[0])[:2]).tobytes() == plain.tobytes()
        for adapter in adapters:
            logits = score(hearth, model, TOKENS, *EXACT, *using(adapter))
            assert mean_kl(expected, logits) < EXACT_BOUND, (model.name, adapter.name)
    assert mean_kl(expected, score(hearth, models[0], TOKENS, *EXACT, *using(adapters[0]), "--kernels=c")) < EXACT_BOUND
    assert_close(expected, score(hearth, models[1], TOKENS, *using(adapters[0])), FLOAT_BOUND)


@pytest.mark.parametrize("name", ["every product", "fused products", "embedding and output"])
def test_llama_cpp_reads_the_made_adapter_alike(tmp_path, name):
    """Otherwise Hearth and `convert` could share a misreading of the format."""
    config, settings = CASES[name]
    base = random_model(config)
    adapted = trained(transformers_model(base), tmp_path / "peft", **settings)
    adapter = convert(adapted, config, tmp_path / "lora.gguf")
    logits = llama_cpp_logits(save_gguf(base, tmp_path / "base.gguf"), TOKENS, adapter)
    assert mean_kl(forward(adapted, TOKENS), logits) < 10 * FLOAT_BOUND


@pytest.mark.parametrize("name", ["qwen3", "gemma3"])
def test_exports_with_more_norms(hearth, tmp_path, assert_close, name):
    source, tokens = save_random(copy.deepcopy(FAMILIES[name]), tmp_path / "source"), random_tokens(FAMILIES[name], 20)
    adapted = trained(AutoModelForCausalLM.from_pretrained(source), tmp_path / "peft", target_modules="all-linear")
    logits = score(hearth, build(source, tmp_path / "genai", "fp32"), tokens, *EXACT, *using(tmp_path / "peft"))
    assert_close(forward(adapted, tokens), logits, FLOAT_BOUND)


@pytest.mark.parametrize(
    "name", ["smollm3", "granite", "qwen2", "gemma3", "gemma4", "gemma4-experts", "gpt2", "mixtral"]
)
def test_other_families(hearth, tmp_path, name):
    base, tokens = random_checkpoint(FEATURES[name].config), random_tokens(FEATURES[name].config, 40)
    models = [as_transformers_saves(base, tmp_path / "base"), as_gguf(base, tmp_path / "base.gguf")]
    modules = r".*\.(embed_tokens|wte|c_attn|c_fc|c_proj|[qkvo]_proj|mlp\.(gate|up|down)_proj)"
    expected = forward(trained(transformers_model(base), tmp_path / "peft", target_modules=modules), tokens)
    assert mean_kl(expected, score(hearth, models[0], tokens)) > 100 * FLOAT_BOUND
    for model in models:
        assert mean_kl(expected, score(hearth, model, tokens, *EXACT, *using(tmp_path / "peft"))) < EXACT_BOUND, model


def test_an_adapter_of_a_multimodal_model(hearth, base, adapter):
    """Its text part has a longer prefix, and the rest changes nothing in a text."""
    expected, weights = score(hearth, base, TOKENS, *using(adapter)), adapter / "adapter_model.safetensors"
    tensors = safetensors.numpy.load_file(weights)
    parts = [".language_model.layers.", ".vision_tower.layers."]
    renamed = {name.replace(".layers.", part): values for name, values in tensors.items() for part in parts}
    safetensors.numpy.save_file(renamed, weights)
    assert score(hearth, base, TOKENS, *using(adapter)).tobytes() == expected.tobytes()


def test_half_precision_on_a_quantised_model(hearth, tmp_path, assert_close):
    model = save_gguf(random_model(LLAMA), tmp_path / "base.gguf", "Q4_0")
    adapted = trained(transformers_model(read_gguf(model, LLAMA)), tmp_path / "peft", target_modules="all-linear")
    adapter, expected = convert(adapted, LLAMA, tmp_path / "lora.gguf", np.float16), forward(adapted, TOKENS)
    assert_close(expected, score(hearth, model, TOKENS, *EXACT, *using(adapter)), FLOAT_BOUND, "float activations")
    assert_close(expected, score(hearth, model, TOKENS, *using(adapter)), INT8_BOUND)


def test_smollm2(hearth, smollm2, novel_tokens, tmp_path, assert_close):
    model, tokens = AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32), novel_tokens[:96]
    plain = forward(model, tokens)
    adapted = trained(model, tmp_path, r=16, lora_alpha=32, target_modules="all-linear")
    expected = forward(adapted, tokens)
    assert mean_kl(expected, plain) > 0.1
    assert_close(expected, score(hearth, smollm2, tokens, *using(tmp_path)), FLOAT_BOUND)
    text = "The history of the city begins with"
    prompt = hearth("tokenize", smollm2, text, "--json").json["tokens"]
    greedy = adapted.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=12)[0, len(prompt) :].tolist()
    answer = hearth("run", smollm2, text, "--raw", "--max-tokens", 12, *EXACT, *using(tmp_path), "--json").json
    assert answer["tokens"] == greedy


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return save_folder(random_model(LLAMA), tmp_path_factory.mktemp("base"))


@pytest.fixture
def adapter(tmp_path):
    trained(transformers_model(random_model(LLAMA)), tmp_path / "peft")
    return tmp_path / "peft"


def test_a_score_takes_its_calls_adapter(hearth, base, adapter):
    expected = score(hearth, base, TOKENS, *using(adapter))
    model = package.Model(base, adapter={"mine": str(adapter)})
    assert model.logits(TOKENS, use_adapter="mine").tobytes() == expected.tobytes()
    assert model.logits(TOKENS).tobytes() == score(hearth, base, TOKENS).tobytes()
    with Server(hearth, base, *using(adapter)[:2]) as server:
        asked = {"prompt": list(map(int, TOKENS)), "echo": True, "logprobs": 0, "max_tokens": 0, "use_adapter": "mine"}
        rows = server.post("/v1/completions", asked).json["choices"][0]["logprobs"]["token_logprobs"]
    logprobs = torch.from_numpy(expected).log_softmax(1)
    assert rows[1:] == pytest.approx([logprobs[i, token].item() for i, token in enumerate(TOKENS[1:])], abs=1e-4)


def test_the_choice(hearth, libhearth, base, adapter):
    expected = score(hearth, base, TOKENS, *using(adapter))
    assert score(hearth, base, TOKENS, *using(adapter / "adapter_model.safetensors")).tobytes() == expected.tobytes()
    session = Session(libhearth, base, adapter={"mine": str(adapter)}, use_adapter="mine")
    assert session.run({"input_ids": np.array([TOKENS])})["logits"].tobytes() == expected.tobytes()
    assert session.describe()["memory"]["weights"] > Session(libhearth, base).describe()["memory"]["weights"]
    assert "--use-adapter" in hearth("run", base, "a", "--max-tokens", 1, *using(adapter)[:2]).stderr
    for flags, words in [
        (["--adapter", adapter], "takes NAME=PATH"),
        (["--adapter", f"none={adapter}"], 'the name "none" is taken'),
        (2 * using(adapter), 'the name "mine" is taken'),
        (["--use-adapter", "sql"], 'no adapter "sql"; open it with --adapter'),
        ([*using(adapter), "--use-adapter", "sql"], 'no adapter "sql"; choose mine, or none'),
    ]:
        assert words in refusal(hearth, "run", base, "a", *flags, expect=2)


@pytest.mark.parametrize("part", ["whole", "output only", "headless"])
def test_embedding_and_classifying_equal_the_merged_model(hearth, base, tmp_path, part):
    model, merged = AutoModelForCausalLM.from_pretrained(base), shutil.copytree(base, tmp_path / "merged")
    modules = ["lm_head"] if part == "output only" else "all-linear"
    trained(model.model if part == "headless" else model, tmp_path / "peft", target_modules=modules).merge_and_unload()
    model.save_pretrained(merged)

    def results(*arguments):
        vectors = hearth("embed", *arguments, "some text", *EXACT, "--json").json["embeddings"]
        (row,) = hearth("classify", *arguments, "some text", "--label=a", "--label=b", *EXACT, "--json").json
        return np.array([*vectors[0], np.log(row["scores"]["a"] / row["scores"]["b"])])

    expected = results(merged)
    np.testing.assert_allclose(results(base, *using(tmp_path / "peft")), expected, atol=1e-4)
    assert np.abs(results(base) - expected).max() > 0.01


def test_a_graph_as_exported_takes_none(hearth, libhearth, base, adapter, tmp_path):
    folder = build(base, tmp_path / "genai", "fp32")
    assert "paged tier" in refusal(hearth, "run", folder, "a", "--tier", "exported", *using(adapter), expect=3)
    with pytest.raises(HearthError, match="as it was exported"):
        Session(libhearth, folder, adapter={"mine": str(adapter)}, use_adapter="mine")


@pytest.mark.parametrize(
    ("changes", "settings", "code", "words"),
    [
        ({"hidden_size": 64}, {}, 2, "q_proj: it takes 64 values to 64, but the model's takes 128 to 128"),
        ({"num_hidden_layers": 3}, {}, 2, "projection of this model's 2 layers"),
        ({"vocab_size": 522}, {"target_modules": ["lm_head"]}, 2, "lm_head: it takes 128 values to 522"),
        ({}, {"use_dora": True}, 3, "sets use_dora"),
        ({}, {"modules_to_save": ["lm_head"]}, 3, "replaces the whole tensor base_model.model.lm_head"),
        ({}, {"init_lora_weights": "pissa"}, 3, "changed base weights"),
        ({}, {"alpha_pattern": {".*_proj": 2}}, 3, "regular expression"),
    ],
)
def test_an_adapter_that_does_not_fit(hearth, base, tmp_path, changes, settings, code, words):
    trained(transformers_model(random_model(LLAMA | changes)), tmp_path, **copy.deepcopy(settings))
    assert words in refusal(hearth, "run", base, "a", *using(tmp_path), expect=code)


def test_wrong_files(hearth, base, adapter, tmp_path):
    def refused(path, code=3):
        return refusal(hearth, "run", base, "a", *using(path), expect=code)

    weights, config = adapter / "adapter_model.safetensors", adapter / "adapter_config.json"
    tensors = safetensors.numpy.load_file(weights)
    name = next(iter(tensors))
    assert "name its base model" in refusal(hearth, "run", adapter, "a", expect=3)
    assert "adapter mine: " in refused(tmp_path / "absent")
    assert "has no adapter_config.json" in refused(base)
    assert "is no adapter" in refused(save_gguf(random_model(LLAMA), tmp_path / "base.gguf"), 2)
    safetensors.numpy.save_file(tensors | {name: tensors[name] * np.nan}, weights)
    assert "holds NaN" in refused(adapter)
    safetensors.numpy.save_file({name: tensors[name]}, weights)
    assert "one of its two matrices is missing" in refused(adapter)
    config.write_text(json.dumps({"peft_type": "IA3"}))
    assert "its peft_type is IA3" in refused(adapter)
    shutil.move(weights, adapter / "adapter_model.bin")
    assert "PyTorch checkpoint" in refused(adapter)

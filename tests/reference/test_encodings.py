"""Weight encodings against the gguf package and MLX: each value exactly, and then whole models."""

import json
import subprocess

import gguf
import mlx.core as mx
import mlx_lm
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

from tests.makers.checkpoint import Checkpoint, read_bf16_folder
from tests.makers.gguf_file import read_gguf, write_encoded
from tests.makers.small import random_model, random_tokens, save_gguf, small_config
from tests.makers.smollm2 import smollm2_gguf_by_llama_cpp, smollm2_mlx
from tests.makers.vocabulary import SentencePiece
from tests.reference.families import as_mlx, random_checkpoint
from tests.reference.oracles import FLOAT_BOUND, INT8_BOUND, llama_cpp_logits, transformers_logits
from tests.support.llama_cpp_model import quantize
from tests.support.logits import mean_kl, score
from tests.support.paths import BUILD

TUNED = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS", "MXFP4"]
RARE = ["IQ1_S", "IQ1_M", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "TQ1_0", "TQ2_0"]
EXACT = ("--activations", "f32", "--kv-type", "f32")
EXACT_BOUND = 1e-9


@pytest.fixture(scope="module")
def dump():
    subprocess.run(["cmake", "--build", BUILD, "--target", "dump_tensors"], check=True, capture_output=True)

    def values(model, *names):
        return np.frombuffer(subprocess.check_output([BUILD / "dump_tensors", model, *names]), np.float32)

    return values


def wide_config():
    return small_config("llama", vocab_size=397, hidden_size=256, intermediate_size=512)


@pytest.mark.parametrize("kind", TUNED + RARE)
def test_random_bytes_dequantise_as_in_the_gguf_package(dump, tmp_path, kind):
    """Enough of them to reach every point of every lattice."""
    shape = gguf.quant_shape_to_byte_shape((512, 1024), Type[kind])
    blocks = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    writer = gguf.GGUFWriter(tmp_path / "blocks.gguf", "llama")
    writer.add_tensor("blocks", blocks, raw_dtype=Type[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with np.errstate(all="ignore"):
        expected = gguf.dequantize(blocks, Type[kind]).ravel()
    np.testing.assert_array_equal(dump(tmp_path / "blocks.gguf", "blocks"), expected)


def test_mlx_planes_dequantise_as_in_mlx(dump, tmp_path):
    tensors, settings, expected = {}, {"bits": 4, "group_size": 32, "mode": "mxfp4"}, []
    forms = [(bits, group, kind) for bits in (2, 3, 4, 5, 6, 8) for group in (32, 64, 128) for kind in range(3)]
    mx.random.seed(0)
    for index, (bits, group, kind) in enumerate(forms):
        values = mx.random.normal((2, 5, 384)).astype([mx.float32, mx.float16, mx.bfloat16][kind])
        parts = mx.quantize(values, group, bits)
        tensors |= {f"{index}.{name}": part for name, part in zip(("weight", "scales", "biases"), parts, strict=True)}
        settings[str(index)] = {"bits": bits, "group_size": group}
        expected.append(mx.dequantize(parts[0], *(part.astype(mx.float32) for part in parts[1:]), group, bits))
    tensors["last.weight"], tensors["last.scales"] = parts = mx.quantize(values, mode="mxfp4")
    expected.append(mx.dequantize(*parts, mode="mxfp4", dtype=mx.float32))
    mx.save_safetensors(str(tmp_path / "model.safetensors"), tensors)
    (tmp_path / "config.json").write_text(json.dumps({"quantization": settings}))
    names = [name for name in tensors if name.endswith(".weight")]
    np.testing.assert_array_equal(dump(tmp_path, *names), np.array(mx.stack(expected)).ravel())


@pytest.mark.parametrize(
    "kind", ["Q4_1", "Q5_0", "Q5_1", "Q2_K", "Q3_K_M", "Q4_K_M", "Q5_K_M", "IQ4_NL", "IQ4_XS", "IQ3_S", "TQ2_0"]
)
def test_llama_cpps_recipes(hearth, tmp_path, assert_close, kind):
    config = wide_config()
    model, tokens, path = random_model(config), random_tokens(config, 80), tmp_path / "quantised.gguf"
    quantize(save_gguf(model, tmp_path / "float.gguf"), path, kind)
    assert kind.removesuffix("_M") in {tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}
    reference = transformers_logits(read_gguf(path, config), tokens)
    assert_close(reference, score(hearth, path, tokens, *EXACT), EXACT_BOUND, "f32 activations")
    for level in ("auto", "avx2", "c"):
        assert_close(reference, score(hearth, path, tokens, "--kernels", level), INT8_BOUND, level)


def test_a_type_without_a_dequantiser_is_refused_by_name(hearth, tmp_path):
    config = wide_config()
    weights = random_model(config).weights
    types = {name: Type.NVFP4 if values.ndim == 2 else Type.F32 for name, values in weights.items()}

    def zeros(name):
        return np.zeros(gguf.quant_shape_to_byte_shape(weights[name].shape, types[name]), np.uint8)

    write_encoded(tmp_path / "model.gguf", config, SentencePiece(config["vocab_size"]), types, zeros)
    assert "NVFP4" in hearth("score", tmp_path / "model.gguf", "--tokens", "1,2", expect=3).stderr


@pytest.mark.parametrize("kind", ["Q4_K_M", "IQ4_NL"])
def test_smollm2_as_gguf(hearth, smollm2, novel_tokens, assert_close, kind):
    path = smollm2_gguf_by_llama_cpp(kind)
    reference = transformers_logits(read_gguf(path, read_bf16_folder(smollm2).config), novel_tokens)
    assert_close(reference, score(hearth, path, novel_tokens, "--activations", "f32"), FLOAT_BOUND, "f32 activations")
    peer = mean_kl(reference, llama_cpp_logits(path, novel_tokens))
    assert_close(reference, score(hearth, path, novel_tokens), min(INT8_BOUND, 1.2 * peer))


QUANTISED_BY_MLX = {
    "3 and 6 bits mixed": ("llama", {"q_group_size": 32, "quant_predicate": "mixed_3_6"}),
    "8 bits, fused matrices": ("phi3", {"q_bits": 8, "q_group_size": 128}),
    "mxfp4": ("llama", {"q_mode": "mxfp4"}),
    "experts": ("mixtral", {"q_bits": 4}),
}


@pytest.mark.parametrize("name", QUANTISED_BY_MLX)
def test_quantised_by_mlx_lm(hearth, tmp_path, assert_close, name):
    family, options = QUANTISED_BY_MLX[name]
    config = wide_config() | {"model_type": family, "num_local_experts": 4, "num_experts_per_tok": 2}
    tokens, folder = random_tokens(config, 24), tmp_path / "quantised"
    mlx_lm.convert(
        str(as_mlx(random_checkpoint(config), tmp_path / "float", {})), str(folder), quantize=True, **options
    )
    reference = np.array(mlx_lm.utils.load_model(folder)[0](mx.array([tokens]))[0])
    assert_close(reference, score(hearth, folder, tokens, *EXACT), EXACT_BOUND, "f32 activations")


def test_smollm2_as_mlx(hearth, smollm2, novel_tokens, assert_close):
    folder, original = smollm2_mlx(), read_bf16_folder(smollm2)
    stored, weights = mx.load(str(folder / "model.safetensors")), {}
    for name in original.weights:
        parts = [stored.get(name.replace(".weight", suffix)) for suffix in (".scales", ".biases")]
        floats = [part.astype(mx.float32) for part in parts if part is not None]
        weights[name] = np.array(mx.dequantize(stored[name], *floats) if floats else stored[name].astype(mx.float32))
    reference = transformers_logits(Checkpoint(original.config, weights), novel_tokens)
    assert_close(reference, score(hearth, folder, novel_tokens, "--activations", "f32"), FLOAT_BOUND, "f32 activations")
    assert_close(reference, score(hearth, folder, novel_tokens), INT8_BOUND)
    assert hearth("inspect", folder, "--json").json["format"] == "mlx"
    result = hearth("run", folder, "What is the capital of France?", "--max-tokens", 12)
    assert "Paris" in result.stdout
    assert not result.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [({"bits": 8}, "do not fit the 8 bits"), ({"mode": "nvfp4"}, "nvfp4"), ({"group_size": 7}, "groups of 7")],
)
def test_mlx_settings_that_do_not_fit(hearth, tmp_path, change, message):
    config = json.loads((smollm2_mlx() / "config.json").read_text())
    config["quantization"] |= change
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "model.safetensors").symlink_to(smollm2_mlx() / "model.safetensors")
    assert message in hearth("score", tmp_path, "--tokens", "1,2", expect=3).stderr

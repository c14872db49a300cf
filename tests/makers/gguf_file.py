"""Converts between a checkpoint and GGUF, by llama.cpp's conventions."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

from tests.makers.checkpoint import EMBEDDING, OUTPUT, Checkpoint, Config, Floats, head_size, weight_shapes
from tests.makers.vocabulary import Vocabulary

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "phi3": gguf.MODEL_ARCH.PHI3}


def tensor_names(config: Config) -> dict[str, str]:
    """Hugging Face's names to GGUF's."""
    names = gguf.get_tensor_name_map(ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    return {name: str(names.get_name(name, try_suffixes=(".weight", ".bias"))) for name in weight_shapes(config)}


def row_order(config: Config, name: str, rows: int) -> NDArray[np.intp]:
    """For each row in GGUF, its row in the checkpoint: a llama's Q and K have the halves of each head interleaved."""
    order = np.arange(rows)
    if ".q_proj." in name or ".k_proj." in name:
        return order.reshape(-1, 2, head_size(config) // 2).swapaxes(1, 2).reshape(-1)
    return order


def recipe(config: Config, kind: str, wide_output: bool = False) -> dict[str, Type]:
    """Each tensor's type in a file of `kind`. Vectors and rows that are not whole blocks stay F32. Under Q4_0 the
    output matrix is Q8_0, or with `wide_output` Q6_K, as llama.cpp has it in a model wide enough for that."""
    output = EMBEDDING if config["tie_word_embeddings"] else OUTPUT
    types = {}
    for name, shape in weight_shapes(config).items():
        wanted = Type[kind]
        if name == output and wanted == Type.Q4_0:
            wanted = Type.Q6_K if wide_output else Type.Q8_0
        types[name] = wanted if len(shape) == 2 and shape[1] % gguf.GGML_QUANT_SIZES[wanted][0] == 0 else Type.F32
    return types


def llama3_divisors(config: Config) -> Floats:
    scaling, size = config["rope_scaling"], head_size(config)
    turns = (
        scaling["original_max_position_embeddings"] / math.tau / config["rope_theta"] ** (np.arange(0, size, 2) / size)
    )
    kept = np.clip(
        (turns - scaling["low_freq_factor"]) / (scaling["high_freq_factor"] - scaling["low_freq_factor"]), 0, 1
    )
    return np.asarray(1 / (kept + (1 - kept) / scaling["factor"]), np.float32)


def add_rope(writer: gguf.GGUFWriter, config: Config) -> dict[str, Floats]:
    """Adds RoPE's keys, and returns the tensors that hold the rest."""
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(int(head_size(config) * config.get("partial_rotary_factor", 1)))
    original = config.get("original_max_position_embeddings", 0)
    if original:
        writer.add_rope_scaling_orig_ctx_len(original)
    scaling = config.get("rope_scaling") or {}
    match scaling.get("rope_type", scaling.get("type")):
        case None | "default":
            return {}
        case "linear":
            writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
            writer.add_rope_scaling_factor(scaling["factor"])
            return {}
        case "yarn":
            writer.add_rope_scaling_type(gguf.RopeScalingType.YARN)
            writer.add_rope_scaling_factor(scaling["factor"])
            if not original:
                writer.add_rope_scaling_orig_ctx_len(scaling["original_max_position_embeddings"])
            return {}
        case "llama3":
            return {"rope_freqs.weight": llama3_divisors(config)}
        case "longrope":
            stretch = config["max_position_embeddings"] / original
            writer.add_rope_scaling_attn_factors(math.sqrt(1 + math.log(stretch) / math.log(original)))
            return {
                f"rope_factors_{side}.weight": np.array(scaling[f"{side}_factor"], np.float32)
                for side in ("long", "short")
            }
        case other:
            raise ValueError(f"no GGUF form for the RoPE scaling {other}")


def add_sizes(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if "head_dim" in config:
        writer.add_key_length(config["head_dim"])
        writer.add_value_length(config["head_dim"])
    if config["model_type"] == "phi3":
        writer.add_sliding_window(config.get("sliding_window") or 0)


def write_encoded(
    path: Path, config: Config, vocabulary: Vocabulary, types: dict[str, Type], encode: Callable[[str], NDArray[Any]]
) -> None:
    """Writes a model whose tensors `encode` makes one at a time, by their Hugging Face names."""
    writer = gguf.GGUFWriter(path, config["model_type"])
    writer.add_name(path.stem)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_sizes(writer, config)
    rope_tensors = add_rope(writer, config)
    vocabulary.add_to_gguf(writer)

    names = tensor_names(config)
    for name, values in rope_tensors.items():
        writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
    for name, shape in weight_shapes(config).items():
        byte_shape = gguf.quant_shape_to_byte_shape(shape, types[name])
        writer.add_tensor_info(names[name], byte_shape, np.dtype(np.uint8), math.prod(byte_shape), types[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for values in rope_tensors.values():
        writer.write_tensor_data(values)
    for name in names:
        writer.write_tensor_data(encode(name))
    writer.close()


def write_gguf(model: Checkpoint, vocabulary: Vocabulary, path: Path, kind: str) -> None:
    """`kind` is F32, F16, BF16, Q8_0 or Q4_0."""
    types = recipe(model.config, kind)

    def encode(name: str) -> NDArray[Any]:
        values = model.weights[name]
        return gguf.quantize(values[row_order(model.config, name, len(values))], types[name])

    write_encoded(path, model.config, vocabulary, types, encode)


def read_gguf(path: Path, config: Config) -> Checkpoint:
    """The weights that a GGUF of this configuration really holds, dequantised."""
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    weights = {}
    for name, gguf_name in tensor_names(config).items():
        values = gguf.dequantize(tensors[gguf_name].data, tensors[gguf_name].tensor_type)
        weights[name] = np.asarray(values[row_order(config, name, len(values)).argsort()])
    return Checkpoint(config, weights)


def rounded(model: Checkpoint, kind: str) -> Checkpoint:
    """The weights after a trip through `kind`, by the gguf package's arithmetic."""
    types = recipe(model.config, kind)
    weights = {
        name: gguf.dequantize(gguf.quantize(values, types[name]), types[name]) for name, values in model.weights.items()
    }
    return Checkpoint(model.config, weights)

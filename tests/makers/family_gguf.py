"""A GGUF of any family, by the conventions of llama.cpp's converter."""

import copy
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from transformers import AutoConfig

from tests.makers.checkpoint import Checkpoint, Config, Floats
from tests.makers.gguf_file import add_rope, row_order
from tests.makers.vocabulary import Vocabulary

Edit = Callable[[gguf.GGUFWriter, dict[str, Floats]], None]

ARCHITECTURES = {
    "mistral": "llama",
    "mixtral": "llama",
    "qwen3_moe": "qwen3moe",
    "gemma3_text": "gemma3",
    "gemma4_text": "gemma4",
    "qwen3_5_text": "qwen35",
}
INTERLEAVED = {"llama", "smollm3", "granite"}
NORMS_LESS_ONE = {"gemma2", "gemma3", "qwen35"}

# config.json's keys that GGUF holds as they are.
KEYS = {
    "max_position_embeddings": "context_length",
    "hidden_size": "embedding_length",
    "num_hidden_layers": "block_count",
    "num_attention_heads": "attention.head_count",
    "num_key_value_heads": "attention.head_count_kv",
    "rms_norm_eps": "attention.layer_norm_rms_epsilon",
    "norm_eps": "attention.layer_norm_rms_epsilon",
    "layer_norm_epsilon": "attention.layer_norm_epsilon",
    "sliding_window": "attention.sliding_window",
    "attention_multiplier": "attention.scale",
    "embedding_multiplier": "embedding_scale",
    "residual_multiplier": "residual_scale",
    "logits_scaling": "logit_scale",
    "attn_logit_softcapping": "attn_logit_softcapping",
    "final_logit_softcapping": "final_logit_softcapping",
    "num_experts": "expert_count",
    "num_experts_per_tok": "expert_used_count",
    "top_k_experts": "expert_used_count",
    "moe_intermediate_size": "expert_feed_forward_length",
    "num_kv_shared_layers": "attention.shared_kv_layers",
    "hidden_size_per_layer_input": "embedding_length_per_layer_input",
    "conv_L_cache": "shortconv.l_cache",
    "linear_conv_kernel_dim": "ssm.conv_kernel",
    "linear_key_head_dim": "ssm.state_size",
    "linear_num_key_heads": "ssm.group_count",
    "linear_num_value_heads": "ssm.time_step_rank",
}
# The gguf package lists these under other names.
RESPELLED = {
    ".dt_bias": ".dt_proj.bias",
    ".layer_scalar": ".layer_scalar.weight",
    ".router.scale": ".router.proj.scale",
    ".router.per_expert_scale": ".mlp.experts.down_proj.scale",
    ".experts.down_proj": ".experts.down_proj.weight",
    ".experts.gate_up_proj": ".experts.gate_up_proj.weight",
}


def tiled(config: Config, values: Floats, axis: int = 0) -> Floats:
    """A delta layer's value heads, which end this axis, with the key head as the faster index."""
    groups, heads = config["linear_num_key_heads"], config["linear_num_value_heads"]
    length = values.shape[axis]
    count = heads if length == heads else heads * config["linear_value_head_dim"]
    order = np.arange(length)
    order[-count:] = order[-count:].reshape(groups, heads // groups, -1).swapaxes(0, 1).reshape(-1)
    return values.take(order, axis)


def converted(model: Checkpoint, architecture: str) -> Iterator[tuple[str, Floats]]:
    """The tensors as GGUF wants them, still under Hugging Face's names."""
    for name, values in model.weights.items():
        if architecture in INTERLEAVED:
            values = values[row_order(model.config, name, len(values))]
        if architecture == "gpt2" and ".h." in name:
            values = values.T
        if ".linear_attn." in name and not name.endswith(".norm.weight"):
            values = tiled(model.config, values, axis=int(".out_proj." in name))
        elif architecture in NORMS_LESS_ONE and name.endswith("norm.weight") and ".linear_attn." not in name:
            values = values + 1
        if name.endswith(".A_log"):
            values = -np.exp(values)
        if name.endswith(".mlp.experts.gate_up_proj"):
            for part, half in zip(("gate", "up"), np.split(values, 2, axis=1), strict=True):
                yield name.replace("gate_up_proj", f"{part}_proj.weight"), half
            continue
        for old, new in RESPELLED.items():
            if name.endswith(old):
                name = name.removesuffix(old) + new
                break
        yield name, values[:, 0] if values.ndim == 3 and values.shape[1] == 1 else values


def settings_of(config: Any, tensors: dict[str, Floats]) -> dict[str, Any]:
    """From transformers' reading of config.json, without RoPE."""
    layers = [config.per_layer_config[index] for index in range(config.num_hidden_layers)]
    settings = {key: value for name, key in KEYS.items() if (value := getattr(layers[-1], name, None)) is not None}
    kinds = getattr(config, "layer_types", None) or []
    downs = [tensors.get(f"blk.{index}.ffn_down.weight") for index in range(len(layers))]
    settings["feed_forward_length"] = [config.intermediate_size if down is None else down.shape[1] for down in downs]
    if size := getattr(layers[-1], "head_dim", None):
        settings["attention.key_length"] = settings["attention.value_length"] = size
    if config.model_type in ("lfm2", "gemma4_text"):
        heads = [layer.num_key_value_heads * (kind != "conv") for layer, kind in zip(layers, kinds, strict=True)]
        settings["attention.head_count_kv"] = heads
    if config.model_type == "gemma4_text":
        settings.setdefault("final_logit_softcapping", 0.0)  # llama.cpp would assume 30
        settings["attention.sliding_window_pattern"] = [kind == "sliding_attention" for kind in kinds]
        for key in ("attention.key_length", "attention.value_length", "rope.dimension_count"):
            settings[f"{key}_swa"] = layers[0].head_dim
    if config.model_type == "qwen3_5_text":
        settings["ssm.inner_size"] = config.linear_num_value_heads * config.linear_value_head_dim
        settings["full_attention_interval"] = kinds.index("full_attention") + 1
        settings["rope.dimension_sections"] = [11, 11, 10, 0]
    return settings


def add_family_rope(writer: gguf.GGUFWriter, config: Any) -> dict[str, Floats]:
    parameters = dict(config.rope_parameters.get("full_attention", config.rope_parameters))
    if "sliding_attention" in config.rope_parameters:
        writer.add_rope_freq_base_swa(config.rope_parameters["sliding_attention"]["rope_theta"])
    last = config.per_layer_config[config.num_hidden_layers - 1]
    size = getattr(last, "head_dim", None) or config.hidden_size // config.num_attention_heads
    flat = parameters | {"head_dim": size, "rope_scaling": parameters}
    if parameters["rope_type"] != "proportional":
        return add_rope(writer, flat)
    add_rope(writer, flat | {"rope_scaling": None, "partial_rotary_factor": 1})
    turns = np.arange(size // 2) < int(size // 2 * parameters["partial_rotary_factor"])
    return {"rope_freqs.weight": np.where(turns, 1, 1e30).astype(np.float32)}


def write_family_gguf(model: Checkpoint, vocabulary: Vocabulary, path: Path, edit: Edit | None = None) -> None:
    """In F32. `edit` may change the writer's keys and the tensors at the end."""
    config = AutoConfig.for_model(**copy.deepcopy(model.config))
    architecture = ARCHITECTURES.get(config.model_type, config.model_type)
    known = next(key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture)
    names = gguf.get_tensor_name_map(known, config.num_hidden_layers)
    tensors = {
        names.get_name(name, try_suffixes=(".weight", ".bias", ".scale")) or name: values
        for name, values in converted(model, architecture)
    }

    writer = gguf.GGUFWriter(path, architecture)
    for key, value in settings_of(config, tensors).items():
        kind = gguf.GGUFValueType.UINT32 if isinstance(value, int) else gguf.GGUFValueType.get_type(value)
        writer.add_key_value(f"{architecture}.{key}", value, kind)
    if architecture != "gpt2":
        tensors |= add_family_rope(writer, config)
    vocabulary.add_to_gguf(writer)
    if edit:
        edit(writer, tensors)
    for name, values in tensors.items():
        writer.add_tensor(name, np.ascontiguousarray(values))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

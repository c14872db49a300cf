"""A decoder as Optimum exports it for text-generation-with-past: traced, in standard operators, with its port names."""

import warnings
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from tests.makers.cache import cached

DISTILGPT2 = "distilbert/distilgpt2"


class WithFlatPast(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any, position_ids: Any, *pasts: Any) -> tuple[Any, ...]:
        cache = DynamicCache(zip(pasts[::2], pasts[1::2], strict=True))
        output = self.model(input_ids, attention_mask=attention_mask, position_ids=position_ids, past_key_values=cache)
        return output.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def export(name: str, folder: Path) -> None:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")
    for part in (model.config, model.generation_config, AutoTokenizer.from_pretrained(name)):
        part.save_pretrained(folder)
    heads = model.config.num_attention_heads
    parts = [f"{layer}.{part}" for layer in range(model.config.num_hidden_layers) for part in ("key", "value")]
    inputs = {name: {0: "batch_size", 1: "sequence_length"} for name in ("input_ids", "attention_mask", "position_ids")}
    inputs["attention_mask"][1] = "past_sequence_length + sequence_length"
    inputs |= {f"past_key_values.{part}": {0: "batch_size", 2: "past_sequence_length"} for part in parts}
    outputs = {"logits": inputs["input_ids"]}
    outputs |= {f"present.{part}": {0: "batch_size", 2: inputs["attention_mask"][1]} for part in parts}
    example = [torch.ones(2, length, dtype=torch.int64) for length in (3, 8, 3)]
    example += [torch.zeros(2, heads, 5, model.config.hidden_size // heads) for _ in parts]
    ports = {"input_names": list(inputs), "output_names": list(outputs), "dynamic_axes": inputs | outputs}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            WithFlatPast(model).eval(), tuple(example), folder / "model.onnx", opset_version=18, dynamo=False, **ports
        )


def distilgpt2_onnx() -> Path:
    return cached("distilgpt2-onnx", lambda folder: export(DISTILGPT2, folder))

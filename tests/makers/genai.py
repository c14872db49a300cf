"""Folders made by ONNX Runtime GenAI's own model builder."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from onnxruntime_genai.models import builder
from transformers import AutoConfig, AutoModelForCausalLM

from tests.makers.cache import cached
from tests.makers.checkpoint import Config
from tests.makers.hub import smollm2_snapshot
from tests.makers.vocabulary import SentencePiece


def flatten_rope(config: Any) -> None:
    """The builder reads Gemma 3's two rotary bases where transformers 4 kept them."""
    if "sliding_attention" in config.rope_parameters:
        config.rope_local_base_freq = config.rope_parameters["sliding_attention"]["rope_theta"]
        config.rope_parameters = config.rope_parameters["full_attention"]


def build(source: Path, folder: Path, precision: str, *options: str, group_attention: bool = True) -> Path:
    """Without `group_attention` the builder writes MultiHeadAttention, as it did for the CPU until May 2024."""
    older = mock.patch.multiple(
        builder.Model, is_gqa_supported=lambda _: False, is_packed_attn_supported=lambda _: False
    )
    with tempfile.TemporaryDirectory() as scratch, contextlib.nullcontext() if group_attention else older:
        arguments = (None, str(source), str(folder), precision, "cpu", scratch)
        settings = builder.parse_extra_options(*arguments, ["hf_token=false", *options])
        flatten_rope(settings["hf_details"]["hf_config"])
        builder.create_model(*arguments, **settings)
    return folder


def smollm2_genai(precision: str) -> Path:
    return cached(f"smollm2-genai-{precision}", lambda folder: build(smollm2_snapshot(), folder, precision))


def save_random(config: Config, folder: Path) -> Path:
    """Any family of transformers, with weights as large as those of `small`."""
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**config), dtype=torch.float32)
    random = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        noise = torch.randn(weight.shape, generator=random)
        weight.data = weight.data + 0.2 * noise if weight.ndim == 1 else noise * 1.2 / weight.shape[1] ** 0.5
    model.save_pretrained(folder)
    SentencePiece(config["vocab_size"]).write_to_folder(folder)
    return folder

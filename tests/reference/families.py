"""Small random models of any family, in each form that people have them in."""

import copy
import json

import mlx_lm
import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from tests.makers.checkpoint import Checkpoint
from tests.makers.family_gguf import write_family_gguf
from tests.makers.small import random_model, save_gguf
from tests.makers.vocabulary import SentencePiece
from tests.reference.oracles import transformers_model

# Those that the makers know without transformers.
PLAIN = ("llama", "phi3")
FINAL_NORMS = ("model.norm.weight", "ln_f.weight", "embedding_norm.weight")


def random_tensor(random, config, name, start):
    noise = random.standard_normal(tuple(start.shape), np.float32)
    if name.endswith("A_log"):
        return noise - 2.5  # so that some heads remember for long
    if name.endswith(FINAL_NORMS):  # random signs, or a tied model would only repeat its input
        return noise - 1 + start.numpy()
    if config.model_type == "gemma4_text" and name.endswith("q_norm.weight"):
        return 0.3 + 0.05 * noise  # nothing else scales its scores
    if start.ndim == 1:
        return start.numpy() + 0.2 * noise
    inputs = start.shape[0 if ".h." in name else -1]
    return noise * ((2 if "embed_tokens." in name or "lm_head" in name else 1.2) / inputs**0.5)


def random_checkpoint(config):
    if config["model_type"] in PLAIN:
        return random_model(config)
    resolved, random = AutoConfig.for_model(**copy.deepcopy(config)), np.random.default_rng(0)
    starts = AutoModelForCausalLM.from_config(resolved, dtype=torch.float32).state_dict()
    if resolved.tie_word_embeddings:
        del starts["lm_head.weight"]
    return Checkpoint(config, {name: random_tensor(random, resolved, name, start) for name, start in starts.items()})


def as_gguf(model, path):
    if model.config["model_type"] in PLAIN:
        return save_gguf(model, path)
    write_family_gguf(model, SentencePiece(model.config["vocab_size"]), path)
    return path


def as_transformers_saves(model, folder, **options):
    transformers_model(model).save_pretrained(folder, **options)
    SentencePiece(model.config["vocab_size"]).write_to_folder(folder)
    return folder


def convert_with_mlx(source, folder):
    mlx_lm.convert(str(source), str(folder))
    return folder


def as_mlx(model, folder, more_settings):
    """mlx-lm's conversion, unquantised. It reads GPT-2 only as first published, without the wrapper's prefix, and it
    wants settings that transformers has defaults for."""
    source, whole = folder.with_name("for-mlx"), transformers_model(model)
    (whole.transformer if model.config["model_type"] == "gpt2" else whole).save_pretrained(source)
    SentencePiece(model.config["vocab_size"]).write_to_folder(source)
    saved = json.loads((source / "config.json").read_text())
    base = {key: value for key, value in saved.get("rope_parameters", {}).items() if key == "rope_theta"}
    (source / "config.json").write_text(json.dumps(saved | base | model.config | more_settings))
    return convert_with_mlx(source, folder)

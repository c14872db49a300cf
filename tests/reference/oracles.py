"""The references, and the bounds that Hearth is held to."""

import copy
from contextlib import closing

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from tests.makers.checkpoint import OUTPUT
from tests.support.llama_cpp_model import LlamaCppModel

# Bounds on mean KL divergence. The loose one pays for int8 activations and would hide real faults, so whatever is
# checked against it is also checked with float activations.
FLOAT_BOUND = 1e-5
INT8_BOUND = 0.004


def transformers_model(checkpoint):
    """transformers' model in float32, with exactly these weights."""
    config = AutoConfig.for_model(**copy.deepcopy(checkpoint.config))
    model = AutoModelForCausalLM.from_config(config, dtype=torch.float32, attn_implementation="eager")
    weights = {name: torch.tensor(values) for name, values in checkpoint.weights.items()}
    missing, _ = model.load_state_dict(weights, strict=False)
    assert set(missing) <= ({OUTPUT} if config.tie_word_embeddings else set())
    return model.eval()


def forward(model, tokens):
    with torch.no_grad():
        return model(torch.tensor([tokens]), use_cache=False).logits[0].numpy()


def transformers_logits(checkpoint, tokens):
    return forward(transformers_model(checkpoint), tokens)


def llama_cpp_logits(path, tokens, adapter=None, **settings):
    with closing(LlamaCppModel(path, len(tokens), **settings)) as model:
        if adapter:
            model.use_adapter(adapter)
        return model.score(tokens)

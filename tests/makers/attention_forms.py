"""A one-layer encoder whose attention is spelled as earlier releases of transformers did, or just not as attention."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

from tests.makers.encoders import small_tokenizer

WIDTH, HEADS, SIZE, POSITIONS = 72, 3, 24, 100
LOWEST = torch.finfo(torch.float32).min

# Takes queries, keys and values [batch, heads, tokens, size], and the mask [batch, 1, 1, tokens].
Attention = Callable[[Any, Any, Any, Any], Any]


def scores(q: Any, k: Any) -> Any:
    return q @ k.transpose(-1, -2)


def filled(q: Any, k: Any, mask: Any, value: float) -> Any:
    product = scores(q / SIZE**0.5, k)
    return product.masked_fill((mask == 0).expand_as(product), torch.tensor(value))


def distances(q: Any) -> Any:
    places = torch.arange(q.shape[2])
    return (places[:, None] - places).abs() * torch.tensor([-0.5, -0.1, 0.02])[:, None, None]


ATTENTIONS: dict[str, Attention] = {
    "added mask": lambda q, k, v, mask: (scores(q, k) / SIZE**0.5 + (1 - mask.float()) * -10000).softmax(-1) @ v,
    "filled mask": lambda q, k, v, mask: filled(q, k, mask, LOWEST).softmax(-1) @ v,
    "computed scale": lambda q, k, v, mask: scaled_dot_product_attention(q, k, v, (1 - mask.float()) * LOWEST),
    "causal": lambda q, k, v, mask: scaled_dot_product_attention(q, k, v, is_causal=True),
    "bias for each head": lambda q, k, v, mask: (distances(q) + mask.float().log() + 0.2 * scores(q, k)).softmax(3) @ v,
    "no mask or scale": lambda q, k, v, mask: scores(q, k).softmax(-1) @ v,
}
LOOKALIKES: dict[str, Attention] = {
    "softmax over the queries": lambda q, k, v, mask: (scores(q, k) + mask).softmax(2) @ v,
    "filled with a small score": lambda q, k, v, mask: filled(q, k, mask, -2).softmax(-1) @ v,
    "scaled after the mask": lambda q, k, v, mask: ((scores(q, k) + mask) / 3).softmax(-1) @ v,
    "keys only reshaped": lambda q, k, v, mask: (q @ k.reshape(k.shape[0], HEADS, SIZE, -1)).softmax(-1) @ v,
}


class Encoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, attention: Attention, vocabulary: int, pools: bool) -> None:
        super().__init__()
        self.attention, self.pools = attention, pools
        self.words, self.places = torch.nn.Embedding(vocabulary, WIDTH), torch.nn.Embedding(POSITIONS, WIDTH)
        self.parts = torch.nn.ModuleList(torch.nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.norm = torch.nn.LayerNorm(WIDTH)
        self.feed = torch.nn.Sequential(torch.nn.Linear(WIDTH, 102), torch.nn.GELU(), torch.nn.Linear(102, WIDTH))

    def forward(self, ids: Any, mask: Any) -> Any:
        x = self.words(ids) + self.places(torch.arange(ids.shape[1])) + mask[..., None] / 8
        q, k, v = (part(x).view(x.shape[0], -1, HEADS, SIZE).transpose(1, 2) for part in self.parts[:3])
        heads = self.attention(q, k, v, mask[:, None, None]).transpose(1, 2)
        x = self.norm(x + self.parts[3](heads.reshape(x.shape)))
        x = x + self.feed(x)
        return (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True) if self.pools else x


def write_encoder(folder: Path, attention: Attention, opset: int = 17, pools: bool = False) -> Path:
    """Gives the ONNX file, which has a tokenizer beside it and no config.json."""
    tokenizer = small_tokenizer("bert")
    tokenizer.save_pretrained(folder)
    torch.manual_seed(1)
    names, axes = ["input_ids", "attention_mask"], {0: "batch", 1: "tokens"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Encoder(attention, len(tokenizer), pools).eval(),
            (torch.ones(2, 5, dtype=torch.int64),) * 2,
            folder / "model.onnx",
            input_names=names,
            output_names=["states"],
            dynamic_axes=dict.fromkeys(names, axes) | {"states": {0: "batch"} if pools else axes},
            opset_version=opset,
            dynamo=False,
        )
    return folder / "model.onnx"

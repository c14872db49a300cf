"""Vocabularies for made models: a real byte-level one, and a made-up SentencePiece one of any size."""

import itertools
import json
import string
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from gguf import GGUFWriter, TokenType

SPACE = "▁"
LEADING_CONTROLS = ["<unk>", "<s>", "</s>"]
TRAILING_CONTROLS = ["<|system|>", "<|user|>", "<|assistant|>", "<|end|>", "<|endoftext|>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}<|{{ message.role }}|>{{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


class Vocabulary(Protocol):
    def add_to_gguf(self, writer: GGUFWriter) -> None: ...


@dataclass(frozen=True)
class ByteLevel:
    """The tokenizer of a Hugging Face folder. GGUF keeps no split pattern, only llama.cpp's name for it."""

    folder: Path
    split_name: str

    def add_to_gguf(self, writer: GGUFWriter) -> None:
        tokenizer = json.loads((self.folder / "tokenizer.json").read_bytes())
        settings = json.loads((self.folder / "tokenizer_config.json").read_bytes())
        ids = tokenizer["model"]["vocab"]
        pieces = sorted(ids, key=ids.get)
        controls = {token["content"] for token in tokenizer["added_tokens"]}
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self.split_name)
        writer.add_token_list(pieces)
        writer.add_token_types([TokenType.CONTROL if piece in controls else TokenType.NORMAL for piece in pieces])
        writer.add_token_merges(tokenizer["model"]["merges"])
        writer.add_bos_token_id(ids[settings["bos_token"]])
        writer.add_eos_token_id(ids[settings["eos_token"]])
        writer.add_unk_token_id(ids[settings["unk_token"]])
        writer.add_add_bos_token(False)
        writer.add_chat_template(settings["chat_template"])


class SentencePiece:
    """Control tokens, bytes, letters, then ever longer runs of letters until there are `size` pieces."""

    def __init__(self, size: int) -> None:
        starts = SPACE + string.ascii_lowercase
        runs = (
            "".join(letters)
            for length in itertools.count()
            for letters in itertools.product(starts, *[string.ascii_lowercase] * length)
        )
        self.runs = list(itertools.islice(runs, size - len(LEADING_CONTROLS + BYTES + TRAILING_CONTROLS)))
        self.pieces = LEADING_CONTROLS + BYTES + self.runs + TRAILING_CONTROLS
        self.ids = {piece: index for index, piece in enumerate(self.pieces)}

    def add_to_gguf(self, writer: GGUFWriter) -> None:
        types = dict.fromkeys(LEADING_CONTROLS + TRAILING_CONTROLS, TokenType.CONTROL)
        types |= dict.fromkeys(BYTES, TokenType.BYTE) | {"<unk>": TokenType.UNKNOWN}
        writer.add_tokenizer_model("llama")
        writer.add_tokenizer_pre("default")
        writer.add_token_list(self.pieces)
        writer.add_token_scores([0.0 if piece in types else -float(self.ids[piece]) for piece in self.pieces])
        writer.add_token_types([types.get(piece, TokenType.NORMAL) for piece in self.pieces])
        writer.add_unk_token_id(self.ids["<unk>"])
        writer.add_bos_token_id(self.ids["<s>"])
        writer.add_eos_token_id(self.ids["<|endoftext|>"])
        writer.add_add_bos_token(True)
        writer.add_chat_template(TEMPLATE)

    def write_to_folder(self, folder: Path) -> None:
        settings = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "<|endoftext|>", "chat_template": TEMPLATE}
        (folder / "tokenizer_config.json").write_text(json.dumps(settings))
        (folder / "tokenizer.json").write_text(json.dumps(self._tokenizer_json()))

    def _tokenizer_json(self) -> dict[str, Any]:
        flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
        single = [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
        return {
            "version": "1.0",
            "added_tokens": [
                {"id": self.ids[piece], "content": piece, **flags} for piece in LEADING_CONTROLS + TRAILING_CONTROLS
            ],
            "normalizer": {
                "type": "Sequence",
                "normalizers": [
                    {"type": "Prepend", "prepend": SPACE},
                    {"type": "Replace", "pattern": {"String": " "}, "content": SPACE},
                ],
            },
            "pre_tokenizer": None,
            "post_processor": {
                "type": "TemplateProcessing",
                "single": single,
                "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}],
                "special_tokens": {"<s>": {"id": "<s>", "ids": [self.ids["<s>"]], "tokens": ["<s>"]}},
            },
            "decoder": {
                "type": "Sequence",
                "decoders": [
                    {"type": "Replace", "pattern": {"String": SPACE}, "content": " "},
                    {"type": "ByteFallback"},
                    {"type": "Fuse"},
                    {"type": "Strip", "content": " ", "start": 1, "stop": 0},
                ],
            },
            "model": {
                "type": "BPE",
                "unk_token": "<unk>",
                "fuse_unk": True,
                "byte_fallback": True,
                "vocab": self.ids,
                "merges": [f"{run[:cut]} {run[cut:]}" for run in self.runs for cut in range(1, len(run))],
            },
        }

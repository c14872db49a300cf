"""Encoders in every container: small random ones, and the GGUF and ONNX forms of any folder."""

import json
import string
import warnings
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from tests.makers.cache import cached
from tests.makers.vocabulary import SPACE

ROBERTA_CONTROLS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
CHARACTERS = string.ascii_letters + string.digits + string.punctuation
POSITIONS = 100


def small_tokenizer(family: str) -> Any:
    """Of the family's own kind, with a token for each character."""
    if family in ("bert", "distilbert"):
        letters = [letter for letter in CHARACTERS if not letter.isupper()]
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
        kind = transformers.BertTokenizer if family == "bert" else transformers.DistilBertTokenizer
        return kind(vocab={piece: index for index, piece in enumerate(pieces)})
    if family == "roberta":
        pieces = [*ROBERTA_CONTROLS, *sorted(ByteLevel.alphabet()), "th"]
        return transformers.RobertaTokenizer({piece: index for index, piece in enumerate(pieces)}, [("t", "h")])
    scored = [(piece, -1.0) for piece in [SPACE, f"{SPACE}the", *CHARACTERS]]
    return transformers.XLMRobertaTokenizer([(piece, 0.0) for piece in ROBERTA_CONTROLS] + scored)


def save_small_encoder(folder: Path, family: str, classes: int = 0, **changes: Any) -> Path:
    """With `classes`, it has a classifier's head. The large epsilon and the noisy vectors make mistakes show."""
    tokenizer = small_tokenizer(family)
    settings = {"hidden_size": 64, "num_attention_heads": 4, "num_hidden_layers": 2, "initializer_range": 0.15}
    settings |= {"hidden_dim": 96} if family == "distilbert" else {"intermediate_size": 96, "layer_norm_eps": 0.01}
    settings |= {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    names = {"id2label": {index: f"class {index}" for index in range(classes)}} if classes else {}
    config = transformers.AutoConfig.for_model(family, max_position_embeddings=POSITIONS, **settings | names | changes)
    torch.manual_seed(0)
    model = (transformers.AutoModelForSequenceClassification if classes else transformers.AutoModel).from_config(config)
    for vector in (parameter for parameter in model.parameters() if parameter.dim() == 1):
        vector.data += torch.randn_like(vector) / 4
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def load(source: Path | str) -> tuple[Any, Any]:
    """transformers' model, with its head if it is a classifier, and its tokenizer."""
    is_classifier = "SequenceClassification" in transformers.AutoConfig.from_pretrained(source).architectures[0]
    kind = transformers.AutoModelForSequenceClassification if is_classifier else transformers.AutoModel
    return kind.from_pretrained(source, dtype=torch.float32).eval(), transformers.AutoTokenizer.from_pretrained(source)


def add_vocabulary(writer: gguf.GGUFWriter, tokenizer: Any) -> None:
    model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    pieces, controls = tokenizer.convert_ids_to_tokens(range(len(tokenizer))), set(tokenizer.all_special_tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if piece in controls else gguf.TokenType.NORMAL for piece in pieces])
    writer.add_tokenizer_model({"WordPiece": "bert", "BPE": "gpt2", "Unigram": "t5"}[model["type"]])
    if model["type"] == "WordPiece":
        pieces = [piece if piece in controls else piece[2:] if piece[:2] == "##" else SPACE + piece for piece in pieces]
    elif model["type"] == "BPE":
        writer.add_tokenizer_pre("roberta-bpe")
        writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    else:
        writer.add_token_scores([score for _, score in model["vocab"]])
        writer.add_add_space_prefix(True)
        writer.add_remove_extra_whitespaces(True)
    writer.add_token_list(pieces)
    writer.add_bos_token_id(tokenizer.cls_token_id)
    writer.add_eos_token_id(tokenizer.sep_token_id)
    writer.add_sep_token_id(tokenizer.sep_token_id)
    writer.add_unk_token_id(tokenizer.unk_token_id)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)


def write_gguf(source: Path | str, path: Path, kind: str = "F32", pooling: str = "MEAN") -> Path:
    """As llama.cpp's converter does, which drops BERT's pooler and the positions before RoBERTa's first."""
    model, tokenizer = load(source)
    config, is_classifier = model.config, hasattr(model, "classifier")
    first_position = 0 if config.model_type in ("bert", "distilbert") else config.pad_token_id + 1
    writer = gguf.GGUFWriter(path, "bert")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings - first_position)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(getattr(config, "intermediate_size", None) or config.hidden_dim)
    writer.add_head_count(config.num_attention_heads)
    writer.add_layer_norm_eps(getattr(config, "layer_norm_eps", 1e-12))
    writer.add_causal_attention(False)
    writer.add_token_type_count(getattr(config, "type_vocab_size", 1))
    writer.add_pooling_type(gguf.PoolingType["RANK" if is_classifier else pooling])
    if is_classifier:
        writer.add_classifier_output_labels(list(config.id2label.values()))
    add_vocabulary(writer, tokenizer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config.num_hidden_layers)
    for name, tensor in model.state_dict().items():
        stem, _, suffix = name.removeprefix(f"{model.base_model_prefix}.").rpartition(".")
        values = tensor.numpy()[first_position if "position_embeddings" in stem else 0 :]
        stays_float = values.ndim == 1 or "position" in stem or "token_type" in stem
        encoding = gguf.GGMLQuantizationType["F32" if stays_float else kind]
        if not stem.startswith("pooler"):
            target = names.get_name("classifier.out_proj" if stem == "classifier" else stem)
            writer.add_tensor(f"{target}.{suffix}", gguf.quantize(np.asarray(values), encoding), raw_dtype=encoding)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


class FirstOutput(torch.nn.Module):  # type: ignore[misc]
    """The TorchScript exporter passes every default by position, which transformers' models refuse."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any = None) -> Any:
        types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        return self.model(input_ids, attention_mask=attention_mask, **types)[0]


def write_onnx(source: Path | str, folder: Path, dynamo: bool = False, length: int = 0) -> Path:
    """With torch's newer exporter or its TorchScript one. With `length`, the graph takes only that many tokens."""
    model, tokenizer = load(source)
    model.config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    example = tokenizer(["a b", "a"], padding="max_length", max_length=length or 6, return_tensors="pt")
    names = [name for name in ("input_ids", "attention_mask", "token_type_ids") if name in example]
    axes = {0: "batch"} if length else {0: "batch", 1: "tokens"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            FirstOutput(model).eval(),
            tuple(example[name] for name in names),
            folder / "model.onnx",
            input_names=names,
            output_names=["logits" if hasattr(model, "classifier") else "last_hidden_state"],
            dynamo=dynamo,
            dynamic_shapes=dict.fromkeys(names, axes) if dynamo else None,
            dynamic_axes=None if dynamo else dict.fromkeys(names, axes),
            verbose=False,
        )
    return folder


def published_as_onnx(name: str, dynamo: bool) -> Path:
    exporter = "dynamo" if dynamo else "traced"
    return cached(f"{Path(name).name}-{exporter}", lambda folder: write_onnx(name, folder, dynamo))

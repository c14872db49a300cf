"""The files beside a tokenizer.json, against transformers."""

import json

import pytest
from tokenizers import decoders, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from tests.support.tokenizer import ADD_SPECIAL, PARSE_SPECIAL, HearthTokenizer, random_texts, train_bpe

NAMES = {"bos_token": "<s>", "eos_token": "</s>"}
FLAGS = {"lstrip": False, "rstrip": True, "normalized": False, "single_word": False, "special": True}
CASES = {
    "bos on": ({**NAMES, "add_bos_token": True, "add_eos_token": True}, {}),
    "bos off": ({**NAMES, "add_bos_token": False}, {}),
    "tokens only in the configuration": (
        {"added_tokens_decoder": {"3000": {"content": "<new>", **FLAGS}, "3001": {"content": "<newer>", **FLAGS}}},
        {},
    ),
    "flags changed in the configuration": ({"added_tokens_decoder": {"2": {"content": "</s>", **FLAGS}}}, {}),
    "a named token of the model": ({"pad_token": "the", "additional_special_tokens": ["ow"]}, {}),
    "the older map": ({"pad_token": "ow"}, {"pad_token": {"content": "the", **FLAGS}}),
    "the superseded map": ({"added_tokens_decoder": {}}, {"pad_token": "the"}),
}


@pytest.fixture(scope="module")
def backend():
    tokenizer = train_bpe(random_texts(1, 2000), byte_level=True)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("single", ["$A", "<s> $A"])
def test_configuration(case, single, backend, libhearth, tmp_path):
    backend.post_processor = processors.TemplateProcessing(single, special_tokens=[("<s>", 1)])
    backend.save(str(tmp_path / "tokenizer.json"))
    for name, content in zip(["tokenizer_config.json", "special_tokens_map.json"], CASES[case], strict=True):
        (tmp_path / name).write_text(json.dumps(content))
    ours, reference = HearthTokenizer(libhearth, tmp_path), PreTrainedTokenizerFast.from_pretrained(tmp_path)
    for text in random_texts(2, 200, ["<s>", "</s>", "<new>", "<newer>", "the", "ow"]):
        ids = reference.encode(text)
        assert ours.encode(text, ADD_SPECIAL | PARSE_SPECIAL) == ids, text
        assert ours.decode(ids) == reference.decode(ids, skip_special_tokens=True), text

"""GGUF's named pre-tokenizers, and SentencePiece scores, against llama.cpp."""

import re
import unicodedata

import llama_cpp
import pytest

from tests.support.tokenizer import ADD_SPECIAL, PARSE_SPECIAL, HearthTokenizer, random_texts, train_bpe, write_bpe_gguf

NAMES = """llama3 llama-v3 llama-bpe falcon3 falcon-h1 lfm2 glm4 dbrx smaug-bpe chatglm-bpe qwen2 deepseek-r1-qwen
    stablelm2 megrez hunyuan qwen35 gpt-2 phi-2 mpt olmo modern-bert roberta-bpe exaone4 granite-docling smollm
    starcoder refact command-r exaone gpt-4o llama4 tekken pixtral minicpm5 falcon deepseek-llm deepseek-coder
    deepseek-v3"""
# Where llama.cpp only approximates a rule. tests/python compares those cases with Hugging Face.
APPROXIMATED = {
    **dict.fromkeys(["gpt-4o", "llama4", "tekken", "pixtral"], r"[^\0-\x7f]"),
    **dict.fromkeys(["deepseek-llm", "deepseek-coder"], r"[^\S\0-\x7f]"),
    "falcon": r"[^\0-\x7f]| [^!-~]*\d+",
}


def assert_agree(libhearth, path, texts, flags):
    ours, reference = HearthTokenizer(libhearth, path), llama_cpp.Llama(str(path), vocab_only=True, verbose=False)
    for text in texts:
        expected = reference.tokenize(text.encode(), add_bos=True, special=bool(flags))
        assert ours.encode(text, ADD_SPECIAL | flags) == expected, text


def common_ground(text, name):
    """Without what llama.cpp reads otherwise than Hugging Face: recent characters, the long s, and text not in NFC."""
    known = "".join(character for character in text if unicodedata.category(character) != "Cn" and character != "ſ")
    text = unicodedata.normalize("NFC", known)
    return re.sub(APPROXIMATED[name], "x", text) if name in APPROXIMATED else text


@pytest.fixture(scope="module")
def model():
    return train_bpe(random_texts(1, 3000), byte_level=True)


@pytest.mark.parametrize("name", NAMES.split())
def test_named_pre_tokenizer(name, model, libhearth, tmp_path):
    path = write_bpe_gguf(tmp_path / "vocabulary.gguf", model, name)
    assert_agree(libhearth, path, [common_ground(text, name) for text in random_texts(2, 300)], 0)


@pytest.mark.parametrize("name", ["llama-spm", "phi-3"])
def test_scores(name, libhearth, shared_data):
    assert_agree(libhearth, shared_data / f"vocab/{name}.gguf", random_texts(3, 3000, ["<s>", "<unk>"]), PARSE_SPECIAL)

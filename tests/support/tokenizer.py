"""Hearth's tokenizer through ctypes, and texts that are hard to tokenize."""

import ctypes
import functools
import json
import random
import sys
import unicodedata
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_int32, c_size_t, c_void_p
from pathlib import Path

from gguf import GGUFWriter, TokenType
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from tests.support.library import call

ADD_SPECIAL, PARSE_SPECIAL, KEEP_SPECIAL = 1, 2, 4
NO_TOKEN = -1


class HearthTokenizer:
    def __init__(self, library: ctypes.CDLL, path: Path) -> None:
        self.library = library
        self.handle = c_void_p()
        self._call("hearth_tokenizer_open", bytes(path), None, byref(self.handle))

    def __del__(self) -> None:
        self.library.hearth_tokenizer_free(self.handle)

    def encode(self, text: str | bytes, flags: int = 0) -> list[int]:
        data = text.encode() if isinstance(text, str) else text
        tokens, count = POINTER(c_int32)(), c_size_t()
        self._call(
            "hearth_tokenizer_encode", self.handle, data, c_size_t(len(data)), flags, byref(tokens), byref(count)
        )
        ids: list[int] = tokens[: count.value]
        self.library.hearth_free(tokens)
        return ids

    def decode(self, ids: Sequence[int], flags: int = 0) -> str:
        tokens, text, size = (c_int32 * len(ids))(*ids), c_void_p(), c_size_t()
        self._call("hearth_tokenizer_decode", self.handle, tokens, c_size_t(len(ids)), flags, byref(text), byref(size))
        data = ctypes.string_at(text, size.value)
        self.library.hearth_free(text)
        return data.decode()

    def stream(self, ids: Sequence[int], flags: int = 0) -> list[str]:
        """What each token adds, and then what the end does."""
        stream, text, size = c_void_p(), c_void_p(), c_size_t()
        self._call("hearth_text_stream_create", self.handle, flags, byref(stream))
        pieces = []
        for token in [*ids, NO_TOKEN]:
            self._call("hearth_text_stream_push", stream, token, byref(text), byref(size))
            pieces.append(ctypes.string_at(text, size.value).decode())
        self.library.hearth_text_stream_free(stream)
        return pieces

    def _call(self, name: str, *arguments: object) -> None:
        call(self.library, name, *arguments)


def markers_of(reference: Tokenizer) -> list[str]:
    return [token.content for token in reference.get_added_tokens_decoder().values()]


def assert_agree(
    ours: HearthTokenizer,
    reference: Tokenizer,
    texts: Sequence[str],
    modes: Sequence[int] = (0, PARSE_SPECIAL | ADD_SPECIAL),
) -> None:
    for text in texts:
        for flags in modes:
            reference.encode_special_tokens = not flags
            ids = reference.encode(text, add_special_tokens=bool(flags)).ids
            assert ours.encode(text, flags) == ids, (text, flags)
        for flags in (0, KEEP_SPECIAL):
            expected = reference.decode(ids, skip_special_tokens=not flags)
            assert ours.decode(ids, flags) == expected, (text, flags)
        assert "".join(ours.stream(ids, KEEP_SPECIAL)) == expected, text


WORDS = (
    "the quick brown Fox JUMPED camelCaseWord HTTPServer naïve Führer ǅ straße привет МИР Ωμέγα 中文 日本語 カタカナ、"
    " ひらがな。 한국어 \u1112\u1161\u11ab\u11a7 नमस्ते ภาษาไทย مرحبا 's 't 're 'VE 'M 'll 'D 'ſ don't"
    " 0 12 345 67890 3.14 ²½Ⅷ٣ ... !? -> // /* $+<=>^`|~ _ ▁ ▁▁ Ġ <0x41> 🙂 👩\u200d👩\u200d👧 🇫🇷 ﬁ ＡＢ！"
    " \u212b \ufeff \ufffd \0 \x04 \x1a \x7f \xad"
)
SPACES = [" "] * 12 + ["\n"] * 4 + ["\r\n", *"\t\r\v\f\x1c\x85\xa0\u1680\u180e\u2003\u200b\u2028\u2029\u202f\u3000"]


@functools.cache
def characters_by_category() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for character in map(chr, range(sys.maxunicode + 1)):
        groups.setdefault(unicodedata.category(character), []).append(character)
    del groups["Cs"]
    return groups


def random_texts(seed: int, count: int, markers: Sequence[str] = ()) -> list[str]:
    """Words, odd whitespace, marks and characters of every category and plane, among `markers` and parts of them."""
    generator = random.Random(seed)
    choice, groups, words = generator.choice, characters_by_category(), WORDS.split(" ")
    categories = list(groups.values())
    # Later versions of Unicode have filled many of these.
    recent = [character for character in groups["Cn"] if character < "\U0001fc00"]
    makers: list[Callable[[], str]] = [
        *[lambda: choice(words)] * 5,
        *[lambda: choice(SPACES)] * 4,
        lambda: choice(SPACES) * generator.randint(2, 20),
        lambda: choice(choice(categories)),
        lambda: choice(recent),
        lambda: "".join(generator.choices(groups["Mn"][: choice([100, None])], k=generator.randint(1, 3))),
        lambda: chr(generator.randrange(0x20, 0x7F)),
    ]
    if markers:
        makers += [lambda: choice(markers), lambda: choice(markers), lambda: choice(markers)[: choice([2, -1])]]
    return ["".join(choice(makers)() for _ in range(generator.randint(0, 24))) for _ in range(count)]


def write_bpe_gguf(path: Path, tokenizer: Tokenizer, pre: str, model: str = "gpt2") -> Path:
    """Writes the vocabulary and merges as llama.cpp's converter does; only `pre` tells of the other steps."""
    merges = json.loads(tokenizer.to_str())["model"]["merges"]
    added = tokenizer.get_added_tokens_decoder()
    types = {index: TokenType.CONTROL if token.special else TokenType.USER_DEFINED for index, token in added.items()}
    ids = tokenizer.get_vocab()
    writer = GGUFWriter(path, "llama")
    writer.add_tokenizer_model(model)
    writer.add_tokenizer_pre(pre)
    writer.add_token_list(sorted(ids, key=ids.__getitem__))
    writer.add_token_types([types.get(index, TokenType.NORMAL) for index in range(len(ids))])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(ids["<s>"])
    writer.add_eos_token_id(ids["</s>"])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def train_bpe(texts: Sequence[str], byte_level: bool) -> Tokenizer:
    """A model that learnt from whole texts. Its merges cross every kind of boundary, so a wrong split changes ids."""
    tokenizer = Tokenizer(models.BPE(unk_token=None if byte_level else "<unk>"))
    tokenizer.normalizer = normalizers.ByteLevel() if byte_level else normalizers.Replace(" ", "▁")
    alphabet = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()} if byte_level else {"limit_alphabet": 200}
    trainer = trainers.BpeTrainer(
        vocab_size=3000, max_token_length=8, special_tokens=["<unk>", "<s>", "</s>"], show_progress=False, **alphabet
    )
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.normalizer = None
    return tokenizer

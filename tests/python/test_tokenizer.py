"""Ids and text against Hugging Face tokenizers."""

import json
import random

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors
from tokenizers import pre_tokenizers as pre

from tests.support.tokenizer import (
    KEEP_SPECIAL,
    HearthTokenizer,
    assert_agree,
    characters_by_category,
    markers_of,
    random_texts,
    train_bpe,
    write_bpe_gguf,
)


@pytest.fixture(scope="module")
def phi3(shared_data):
    return shared_data / "tokenizers/phi-3-mini"


@pytest.fixture(params=["smollm2", "phi3"])
def real(request, libhearth):
    folder = request.getfixturevalue(request.param)
    return HearthTokenizer(libhearth, folder), Tokenizer.from_file(str(folder / "tokenizer.json"))


def test_real_tokenizers_on_random_texts(real):
    ours, reference = real
    assert_agree(ours, reference, random_texts(1, 4000, markers_of(reference)))


def test_real_tokenizers_on_long_texts(real, shared_data):
    runs = [unit * 20_000 + "x" for unit in ("a", " ", "\n ", "7", "中", "\u0301")]
    assert_agree(*real, [(shared_data / "war-and-peace.txt").read_text(encoding="utf-8"), *runs])


def test_every_token_decodes_alike(real):
    ours, reference = real
    for token in range(reference.get_vocab_size()):
        assert ours.decode([token, token], KEEP_SPECIAL) == reference.decode([token, token], False), token


def test_broken_characters_decode_alike(libhearth, smollm2):
    ours, reference = HearthTokenizer(libhearth, smollm2), Tokenizer.from_file(str(smollm2 / "tokenizer.json"))
    generator = random.Random(2)
    for _ in range(3000):
        ids = generator.choices(range(260), k=generator.randint(1, 8))
        assert ours.decode(ids) == "".join(ours.stream(ids)) == reference.decode(ids), ids


def test_phi3_from_gguf(libhearth, phi3, shared_data):
    ours = HearthTokenizer(libhearth, shared_data / "vocab/phi-3.gguf")
    reference = Tokenizer.from_file(str(phi3 / "tokenizer.json"))
    # This older file adds BOS.
    reference.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    indents = [" " * width + "the" for width in range(70)]
    assert_agree(ours, reference, indents + random_texts(3, 4000, markers_of(reference)))


# ---- Small tokenizers with the other pipelines ----


@pytest.fixture(scope="module")
def byte_model():
    return train_bpe(random_texts(4, 3000), byte_level=True).to_str()


@pytest.fixture(scope="module")
def character_model():
    return train_bpe(random_texts(4, 3000), byte_level=False).to_str()


def split(pattern, behavior="isolated", invert=False):
    return pre.Split(Regex(pattern), behavior, invert)


BYTES = pre.ByteLevel(add_prefix_space=False, use_regex=False)
GPT2 = pre.ByteLevel(add_prefix_space=False)
CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
LEAD = r"[^\r\n\p{L}\p{N}]?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3 = CONTRACTIONS + "|" + LEAD + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
QWEN2 = LLAMA3.replace("{1,3}", "")
QWEN35 = CONTRACTIONS + "|" + LEAD + r"[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|" + SPACES
GPT4O = (
    f"{LEAD}{UPPER}*{LOWER}+{CONTRACTIONS}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTIONS}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
)
TEKKEN = GPT4O.replace(CONTRACTIONS + "?", "").replace("{1,3}", "")
DEEPSEEK3 = (
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|"""
    + SPACES
)
DEEPSEEK_CODER = ["[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+"]

# By GGUF's name for them.
FAMILIES = {
    "gpt-2": [GPT2],
    "smollm": [pre.Digits(individual_digits=True), GPT2],
    "llama-bpe": [split(LLAMA3), BYTES],
    "dbrx": [split(LLAMA3, "removed", invert=True), BYTES],
    "qwen2": [split(QWEN2), BYTES],
    "qwen35": [split(QWEN35), BYTES],
    "gpt-4o": [split(GPT4O), BYTES],
    "tekken": [split(TEKKEN), BYTES],
    "falcon": [pre.Punctuation("contiguous"), GPT2, pre.Digits(), split("[0-9][0-9][0-9]")],
    "deepseek-coder": [*map(split, DEEPSEEK_CODER), pre.Digits(individual_digits=True), BYTES],
    "deepseek-v3": [split(r"\p{N}{1,3}"), split("[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+"), split(DEEPSEEK3), BYTES],
}
ADD_BOS = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])


def assemble(source, model=None, **steps):
    description = json.loads(source)
    description["model"].update(model or {})
    if description["model"]["byte_fallback"]:
        vocabulary = description["model"]["vocab"]
        for byte in range(256):
            vocabulary.setdefault(f"<0x{byte:02X}>", len(vocabulary))
    tokenizer = Tokenizer.from_str(json.dumps(description))
    for name, step in steps.items():
        setattr(tokenizer, name, step)
    return tokenizer


@pytest.fixture
def check(libhearth, tmp_path):
    def compare(reference, count=300):
        path = tmp_path / "tokenizer.json"
        reference.save(str(path))
        texts = random_texts(5, count, markers_of(reference))
        assert_agree(HearthTokenizer(libhearth, path), Tokenizer.from_file(str(path)), texts)

    return compare


@pytest.mark.parametrize("name", FAMILIES)
def test_byte_level_family(name, byte_model, check, libhearth, tmp_path):
    like_llama3 = name in ("llama-bpe", "tekken")
    reference = assemble(
        byte_model,
        {"ignore_merges": like_llama3},
        normalizer=normalizers.NFC() if name.startswith("qwen") else None,
        pre_tokenizer=pre.Sequence(FAMILIES[name]),
        post_processor=processors.Sequence([processors.ByteLevel(), *[ADD_BOS] * like_llama3]),
        decoder=decoders.ByteLevel(),
    )
    reference.add_tokens([AddedToken("<think>", normalized=False)])
    check(reference, 600)
    gguf = write_bpe_gguf(tmp_path / "vocabulary.gguf", reference, name)
    assert_agree(HearthTokenizer(libhearth, gguf), reference, random_texts(6, 600, markers_of(reference)))


SPACE_TO_MARK = normalizers.Replace(" ", "▁")
LLAMA2_NORMALIZER = normalizers.Sequence([normalizers.Prepend("▁"), SPACE_TO_MARK])
GEMMA_DECODER = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
LLAMA2_DECODER = decoders.Sequence([*GEMMA_DECODER, decoders.Strip(" ", 1, 0)])
FALLBACK = {"byte_fallback": True, "fuse_unk": True}


def test_gemma(character_model, check, libhearth, tmp_path):
    reference = assemble(
        character_model,
        FALLBACK,
        normalizer=SPACE_TO_MARK,
        pre_tokenizer=pre.Split(" ", "merged_with_previous"),
        post_processor=ADD_BOS,
        decoder=decoders.Sequence(GEMMA_DECODER),
    )
    runs = [unit * length for unit in "\n\t▁" for length in range(1, 12)]
    reference.add_tokens([AddedToken(text, normalized=False) for text in [*runs, "<b>", "<body>"]])
    check(reference, 600)
    gguf = write_bpe_gguf(tmp_path / "vocabulary.gguf", reference, "gemma4", model="gemma4")
    assert_agree(HearthTokenizer(libhearth, gguf), reference, random_texts(7, 600, markers_of(reference)))


@pytest.mark.parametrize("scheme", ["always", "first", "never"])
@pytest.mark.parametrize("splits", [False, True])
def test_metaspace(scheme, splits, character_model, check):
    step = pre.Metaspace(prepend_scheme=scheme, split=splits)
    check(assemble(character_model, FALLBACK, pre_tokenizer=step, decoder=LLAMA2_DECODER))
    decoder = decoders.Metaspace(prepend_scheme=scheme)
    check(assemble(character_model, normalizer=normalizers.Strip(), pre_tokenizer=step, decoder=decoder))


@pytest.mark.parametrize("model", [{}, {"fuse_unk": True}, {"unk_token": None}])
def test_unknown_characters_without_a_decoder(model, character_model, check):
    check(assemble(character_model, model, pre_tokenizer=pre.WhitespaceSplit()))


def test_roberta(byte_model, check):
    frame = processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
    step = pre.ByteLevel(add_prefix_space=True)
    check(assemble(byte_model, pre_tokenizer=step, post_processor=frame, decoder=decoders.ByteLevel()))


@pytest.mark.parametrize("normalized", [False, True])
def test_added_token_flags(normalized, character_model, check):
    normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace(Regex(" {2,}"), " ")])
    reference = assemble(character_model, FALLBACK, normalizer=normalizer, decoder=LLAMA2_DECODER)
    flags = [{"lstrip": True}, {"rstrip": True}, {"single_word": True}, {"lstrip": True, "rstrip": True}]
    for number, given in enumerate(flags):
        reference.add_special_tokens([AddedToken(f"<c{number}>", normalized=normalized, **given)])
        reference.add_tokens([AddedToken(f"<c{number}>>", normalized=normalized, **given)])
    reference.add_tokens([AddedToken("the", single_word=True, normalized=normalized), "c1", "ﬁﬁ", "\n\n"])
    check(reference, 2000)


def test_normalized_tokens_take_the_prefix(character_model, check):
    reference = assemble(character_model, FALLBACK, normalizer=LLAMA2_NORMALIZER, decoder=LLAMA2_DECODER)
    reference.add_tokens([AddedToken("<tag>", normalized=True), AddedToken("two words", normalized=True)])
    check(reference)


@pytest.mark.parametrize("behavior", ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"])
@pytest.mark.parametrize("invert", [False, True])
def test_split_behaviors(behavior, invert, byte_model, check):
    for pattern in (r"\s", r"[a-z]*"):
        steps = pre.Sequence([split(pattern, behavior, invert), BYTES])
        check(assemble(byte_model, pre_tokenizer=steps, decoder=decoders.ByteLevel()), 100)


@pytest.mark.parametrize(
    "pattern",
    [
        r"\p{Han}+|[\p{L}\p{M}&&[^\p{Han}]]+",
        r" ?[^(\s|[.,!?…。，、।۔،])]+",
        r"[^\S\n]+|\S{,3}",
        r"\s+$|^.",
        r"(?=(\d{3})+(?!\d))",
        r"\p{L}++|\u3000|\v|[\x20-\x2f]|\p{^N}",
        r"[:a:]|[[a-c]^.-]|(?<=e)\D",
    ],
)
def test_oniguruma_syntax(pattern, byte_model, check):
    steps = pre.Sequence([split(pattern), BYTES])
    check(assemble(byte_model, pre_tokenizer=steps, decoder=decoders.ByteLevel()))


def test_merges_as_lines_and_before_the_vocabulary(byte_model, libhearth, tmp_path):
    reference = assemble(byte_model, pre_tokenizer=GPT2, decoder=decoders.ByteLevel())
    description = json.loads(reference.to_str())
    description["model"]["merges"] = [" ".join(pair) for pair in description["model"]["merges"]]
    del description["model"]["type"]
    (tmp_path / "tokenizer.json").write_text(json.dumps(description, sort_keys=True))
    assert_agree(HearthTokenizer(libhearth, tmp_path), reference, random_texts(8, 200))


# ---- Every character ----


@pytest.fixture(scope="module")
def every_character():
    groups = characters_by_category()
    unassigned = [character for character in groups["Cn"] if character < "\U00034000"]
    assigned = [character for name in groups.keys() - {"Cn", "Co"} for character in groups[name]]
    return "".join(sorted(assigned + unassigned))


@pytest.fixture
def what_remains(libhearth, tmp_path):
    """Runs a text through some steps and back, with a vocabulary that loses nothing."""

    def run(text, normalizer=None, step=None):
        tokenizer = Tokenizer(models.BPE({byte: index for index, byte in enumerate(pre.ByteLevel.alphabet())}, []))
        tokenizer.normalizer = normalizer
        tokenizer.pre_tokenizer = pre.Sequence([step, BYTES]) if step else BYTES
        tokenizer.decoder = decoders.ByteLevel()
        tokenizer.save(str(tmp_path / "tokenizer.json"))
        ours = HearthTokenizer(libhearth, tmp_path)
        return ours.decode(ours.encode(text))

    return run


def assert_same_text(actual, expected):
    """Spares pytest a comparison of two huge strings."""
    first = next((i for i, pair in enumerate(zip(actual, expected, strict=False)) if pair[0] != pair[1]), 0)
    assert ascii(actual[first : first + 5]) == ascii(expected[first : first + 5])
    assert len(actual) == len(expected)


CATEGORIES = ["L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "N", "P", "S"]


@pytest.mark.parametrize("kind", [r"\s", r"\d", *(rf"\p{{{name}}}" for name in CATEGORIES)])
def test_categories_of_every_character(kind, every_character, what_remains):
    others = normalizers.Replace(Regex(f"[^{kind}]+"), "")
    assert_same_text(what_remains(every_character, others), others.normalize_str(every_character))


@pytest.mark.parametrize("form", [normalizers.NFC, normalizers.NFD, normalizers.NFKC, normalizers.NFKD])
def test_normal_forms_of_every_character(form, every_character, what_remains):
    marks = "".join(f"a\u0345{mark}\u0334" for mark in characters_by_category()["Mn"])
    text = every_character + normalizers.NFD().normalize_str(every_character[:70_000]) + marks
    assert_same_text(what_remains(text, form()), form().normalize_str(text))


@pytest.mark.parametrize(
    "step", [normalizers.BertNormalizer, normalizers.Lowercase, normalizers.StripAccents, normalizers.Nmt]
)
def test_character_rules_on_every_character(step, every_character, what_remains):
    assert_same_text(what_remains(every_character, step()), step().normalize_str(every_character))


def test_punctuation_of_every_character(every_character, what_remains):
    step = pre.Punctuation("removed")
    expected = "".join(word for word, _ in step.pre_tokenize_str(every_character))
    assert_same_text(what_remains(every_character, step=step), expected)

"""The tokenizers of encoders, in each kind of file, against Hugging Face tokenizers and SentencePiece."""

import io
import json
import shutil
from pathlib import Path

import pytest
import sentencepiece
from gguf import GGUFWriter, TokenType
from huggingface_hub import hf_hub_download
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from tests.support.library import HearthError
from tests.support.tokenizer import ADD_SPECIAL, PARSE_SPECIAL, HearthTokenizer, assert_agree, markers_of, random_texts

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CASED = "google-bert/bert-base-cased"
ROBERTA = "FacebookAI/roberta-base"
XLM_R = "FacebookAI/xlm-roberta-base"
T5 = "google-t5/t5-small"


def fetch(model, name):
    try:
        return Path(hf_hub_download(model, name, local_files_only=True))
    except FileNotFoundError:
        return Path(hf_hub_download(model, name))


def reference_of(model):
    reference = Tokenizer.from_file(str(fetch(model, "tokenizer.json")))
    reference.no_padding()
    reference.no_truncation()
    return reference


@pytest.fixture
def open_with(libhearth, tmp_path):
    """Opens a folder that holds only some of a model's files."""

    def open_folder(model, *names):
        for name in (*names, "tokenizer_config.json", "config.json"):
            shutil.copy(fetch(model, name), tmp_path)
        return HearthTokenizer(libhearth, tmp_path)

    return open_folder


@pytest.mark.parametrize(
    ("model", "names", "like"),
    [
        (MINILM, ["tokenizer.json"], MINILM),
        (DISTILBERT, ["vocab.txt"], MINILM),
        (CASED, ["vocab.txt"], CASED),
        (ROBERTA, ["tokenizer.json"], ROBERTA),
    ],
)
def test_word_piece_and_roberta(model, names, like, open_with):
    reference = reference_of(like)
    long_words = ["a" * 100, "a" * 101, "é" * 100, "do not . n't 's"]
    assert_agree(open_with(model, *names), reference, long_words + random_texts(1, 1500, markers_of(reference)))


def test_vocab_json_with_merges(open_with):
    ours = open_with(ROBERTA, "vocab.json", "merges.txt")
    assert_agree(ours, reference_of(ROBERTA), random_texts(2, 1000, ["<s>", "</s>", "<pad>", "<unk>"]))


@pytest.mark.parametrize("model", [XLM_R, T5])
def test_unigram(model, open_with, shared_data):
    ours, reference = open_with(model, "tokenizer.json"), reference_of(model)
    runs = [unit * length for unit in ".-0a" for length in range(1, 40)]
    book = (shared_data / "war-and-peace.txt").read_text(encoding="utf-8")
    assert_agree(ours, reference, [book, *runs, *random_texts(3, 2500)])
    assert_agree(ours, reference, random_texts(4, 500, markers_of(reference)[:5]), [PARSE_SPECIAL | ADD_SPECIAL])
    assert reference.token_to_id("</s>") not in ours.encode("a</s>")


def assert_like_sentencepiece(ours, reference, our_id=lambda token: token):
    # SentencePiece also drops a "▁" that ends the text.
    for text in (text + "." if "▁" in text else text for text in random_texts(5, 1500)):
        ids, expected = ours.encode(text), reference.encode(text)
        # It sums scores in float32, so rounding picks among orders of the same tokens.
        assert sorted(ids) == sorted(map(our_id, expected)), text
        if reference.unk_id() not in expected and "▁" not in text:
            assert ours.decode(ids) == reference.decode(expected), text


def write_unigram_gguf(path, model_file, reference):
    """As llama.cpp's converter does for T5."""
    message = sentencepiece_model_pb2.ModelProto.FromString(model_file.read_bytes())
    writer = GGUFWriter(path, "t5")
    writer.add_tokenizer_model("t5")
    writer.add_token_list([piece.piece for piece in message.pieces])
    writer.add_token_scores([piece.score for piece in message.pieces])
    writer.add_token_types([TokenType(piece.type) for piece in message.pieces])
    writer.add_add_space_prefix(message.normalizer_spec.add_dummy_prefix)
    writer.add_remove_extra_whitespaces(message.normalizer_spec.remove_extra_whitespaces)
    writer.add_precompiled_charsmap(message.normalizer_spec.precompiled_charsmap)
    writer.add_eos_token_id(reference.eos_id())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


@pytest.mark.parametrize(("model", "name"), [(T5, "spiece.model"), (XLM_R, "sentencepiece.bpe.model")])
def test_published_sentencepiece_files(model, name, open_with):
    ours, converted = open_with(model, name), reference_of(model)
    reference = sentencepiece.SentencePieceProcessor(str(fetch(model, name)))
    assert_like_sentencepiece(ours, reference, lambda token: converted.token_to_id(reference.id_to_piece(token)))
    marked = "Grüße, " + " und ".join(markers_of(converted)) + " ＷＯＲＬＤ"
    assert ours.encode(marked, ADD_SPECIAL | PARSE_SPECIAL) == converted.encode(marked).ids


def test_unigram_from_gguf(libhearth, tmp_path):
    model_file = fetch(T5, "spiece.model")
    reference = sentencepiece.SentencePieceProcessor(str(model_file))
    ours = HearthTokenizer(libhearth, write_unigram_gguf(tmp_path / "t5.gguf", model_file, reference))
    assert_like_sentencepiece(ours, reference)
    assert ours.encode("Hi", ADD_SPECIAL) == reference.encode("Hi", add_eos=True)


def train_sentencepiece(path, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(random_texts(6, 1000)),
        model_writer=model,
        vocab_size=2600,
        hard_vocab_limit=False,
        character_coverage=0.98,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    return sentencepiece.SentencePieceProcessor(str(path))


LIKE_LLAMA = {"byte_fallback": True, "normalization_rule_name": "identity", "remove_extra_whitespaces": False}


@pytest.mark.parametrize("algorithm", ["unigram", "bpe"])
@pytest.mark.parametrize("options", [{}, LIKE_LLAMA, {"add_dummy_prefix": False, "split_by_whitespace": False}])
def test_trained_sentencepiece_files(algorithm, options, libhearth, tmp_path):
    reference = train_sentencepiece(tmp_path / "tokenizer.model", model_type=algorithm, **options)
    (tmp_path / "added_tokens.json").write_text(json.dumps({"<b>": 3001, "<a>": 3000}))
    ours = HearthTokenizer(libhearth, tmp_path)
    assert_like_sentencepiece(ours, reference)
    assert ours.encode("<a><b>", ADD_SPECIAL) == [reference.bos_id(), 3000, 3001]


def test_a_family_with_rules_of_its_own_is_refused(libhearth, tmp_path):
    shutil.copy(fetch(T5, "spiece.model"), tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "albert"}')
    with pytest.raises(HearthError, match=r'"albert".*tokenizer\.json is needed'):
        HearthTokenizer(libhearth, tmp_path)


@pytest.mark.parametrize(
    ("model", "trainer", "decoder"),
    [
        (models.WordLevel, trainers.WordLevelTrainer, None),
        (models.WordPiece, trainers.WordPieceTrainer, decoders.WordPiece("@", cleanup=False)),
    ],
)
def test_other_word_models(model, trainer, decoder, libhearth, tmp_path):
    reference = Tokenizer(model(unk_token="[UNK]"))
    reference.normalizer = normalizers.Sequence([normalizers.Nmt(), normalizers.NFKD(), normalizers.StripAccents()])
    reference.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    reference.decoder = decoder
    options = {"continuing_subword_prefix": "@"} if decoder else {}
    settings = trainer(vocab_size=2000, special_tokens=["[UNK]"], show_progress=False, **options)
    reference.train_from_iterator(random_texts(7, 500), settings)
    reference.save(str(tmp_path / "tokenizer.json"))
    assert_agree(HearthTokenizer(libhearth, tmp_path), reference, [t.replace("@", "") for t in random_texts(8, 500)])

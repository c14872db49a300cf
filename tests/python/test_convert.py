"""`convert`, read back by the gguf package: values, tokenizers, and care for the user's files."""

import ctypes
import json
import resource
import shutil
import subprocess

import gguf
import numpy as np
import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers
from tokenizers import pre_tokenizers as pre

from tests.makers.checkpoint import OUTPUT, Checkpoint, write_folder
from tests.makers.gguf_file import read_gguf, rounded
from tests.makers.small import random_model, save_folder, save_gguf, small_config
from tests.support.tokenizer import HearthTokenizer, assert_agree, markers_of, random_texts, train_bpe

WIDE = small_config("llama", hidden_size=256, intermediate_size=288, num_hidden_layers=1, num_key_value_heads=2)
UP = "model.layers.0.mlp.up_proj.weight"
# Root mean square error over that of the values, for normally distributed ones.
ERRORS = {"Q8_0": 0.005, "Q6_K": 0.0175, "Q5_K": 0.036, "Q5_1": 0.035, "Q5_0": 0.041, "Q4_K": 0.072, "Q4_0": 0.084}
QUANTISED = ["Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q4_0"]


@pytest.fixture(scope="module")
def model():
    return random_model(WIDE)


@pytest.fixture
def folder(model, tmp_path):
    return save_folder(model, tmp_path / "model")


@pytest.fixture
def convert(hearth, tmp_path):
    def run(source, kind="F16", *flags, name="out.gguf", expect=0):
        return hearth("convert", source, tmp_path / name, "--type", kind, "--json", *flags, expect=expect)

    return run


def refusal(done):
    return done.json["error"]["message"]


def keys_of(path):
    return {key: field.contents() for key, field in gguf.GGUFReader(path).fields.items()}


@pytest.mark.parametrize("kind", ["F32", "F16", "BF16"])
def test_floats_round_as_the_gguf_package_does(convert, model, folder, tmp_path, kind):
    done = convert(folder, kind.lower())
    assert done.json == {"path": str(tmp_path / "out.gguf"), "bytes": (tmp_path / "out.gguf").stat().st_size}
    assert done.stderr == ""
    written = read_gguf(tmp_path / "out.gguf", WIDE).weights
    for name, values in rounded(model, kind).weights.items():
        assert np.array_equal(written[name], values), name


def test_each_encoding_is_close(convert, model, folder, tmp_path):
    ragged = random_model(WIDE | {"hidden_size": 288})
    errors = {}
    for source in (model, ragged):
        path = save_gguf(source, tmp_path / "source.gguf")
        originals = {tensor.name: np.array(tensor.data) for tensor in gguf.GGUFReader(path).tensors}
        for kind in QUANTISED:
            convert(path, kind)
            for tensor in gguf.GGUFReader(tmp_path / "out.gguf").tensors:
                values = originals[tensor.name]
                error = np.linalg.norm(gguf.dequantize(tensor.data, tensor.tensor_type) - values)
                name = tensor.tensor_type.name
                errors[name] = max(errors.get(name, 0), error / np.linalg.norm(values))
    assert errors.pop("F32") == 0
    assert errors.keys() == ERRORS.keys()
    assert {name: error for name, error in errors.items() if error > ERRORS[name]} == {}


@pytest.mark.parametrize("kind", QUANTISED)
def test_odd_rows(convert, tmp_path, kind):
    model = random_model(WIDE)
    for name in (UP, "model.layers.0.mlp.down_proj.weight", "lm_head.weight"):
        rows = model.weights[name]
        rows[0], rows[1], rows[2], rows[3], rows[4] = 0, 1, -3, abs(rows[3]) + 5, -abs(rows[4])
        rows[5, 1:], rows[6], rows[7], rows[8] = (
            0,
            rows[6] * 1e-30,
            rows[7] * 1e-2,
            rows[8] / abs(rows[8]).max() * 65000,
        )
    convert(save_folder(model, tmp_path / "odd"), kind)
    for name, written in read_gguf(tmp_path / "out.gguf", WIDE).weights.items():
        values = model.weights[name]
        assert (abs(written - values).max(-1) <= abs(values).max(-1) / 6 + 1e-20).all(), name


def test_threads_and_the_source_format_change_nothing(convert, model, folder, tmp_path):
    convert(folder, "Q4_K_M", "--threads", 1, name="one.gguf")
    convert(folder, "Q4_K_M", "--threads", 3, name="three.gguf")
    assert (tmp_path / "one.gguf").read_bytes() == (tmp_path / "three.gguf").read_bytes()
    source = save_gguf(model, tmp_path / "source.gguf")
    convert(source, "Q4_K_M")
    for name, values in read_gguf(tmp_path / "one.gguf", WIDE).weights.items():
        assert np.array_equal(read_gguf(tmp_path / "out.gguf", WIDE).weights[name], values), name
    added = {
        "general.file_type": gguf.LlamaFileType.MOSTLY_Q4_K_M,
        "GGUF.kv_count": keys_of(source)["GGUF.kv_count"] + 1,
    }
    assert keys_of(tmp_path / "out.gguf") == keys_of(source) | added


def test_leftovers_in_a_folder_stay_out_of_the_file(convert, model, folder, tmp_path):
    leftovers = {"conv.conv.weight": (4, 4), "input_layernorm.bias": 256, "layer_scalar": 1, "mlp.gate.weight": 3}
    weights = model.weights | {f"model.layers.0.{name}": np.ones(shape, "f4") for name, shape in leftovers.items()}
    weights["model.norm.weight"] = weights["model.norm.weight"][None]  # still a vector
    done = convert(save_folder(Checkpoint(WIDE, weights), tmp_path / "untidy"), name="untidy.gguf")
    assert "no use for" in done.stderr
    convert(folder)
    assert (tmp_path / "untidy.gguf").read_bytes() == (tmp_path / "out.gguf").read_bytes()


def test_a_fusion_that_the_family_lacks_is_refused(convert, model, tmp_path):
    """GGUF would need its queries and keys in another order."""
    weights, prefix = dict(model.weights), "model.layers.0.self_attn."
    weights[f"{prefix}qkv_proj.weight"] = np.concatenate([weights.pop(f"{prefix}{x}_proj.weight") for x in "qkv"])
    fused = save_folder(Checkpoint(WIDE, weights), tmp_path / "fused")
    assert "q_proj.weight is missing" in refusal(convert(fused, expect=3))


def test_requantising_warns_and_the_same_type_is_copied(convert, folder, tmp_path):
    convert(folder, "Q8_0", name="q8.gguf")
    assert "requantising" in convert(tmp_path / "q8.gguf", "Q4_0").stderr
    assert convert(tmp_path / "q8.gguf", "F16").stderr == convert(tmp_path / "q8.gguf", "Q8_0").stderr == ""
    assert (tmp_path / "out.gguf").read_bytes() == (tmp_path / "q8.gguf").read_bytes()


def test_settings_and_templates_are_carried(convert, hearth, folder, tmp_path):
    generation = {"temperature": 0.5, "top_k": 7, "eos_token_id": [383, 382, 381, 380]}
    (folder / "generation_config.json").write_text(json.dumps(generation))
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    settings["chat_template"] = [{"name": "default", "template": "plain"}, {"name": "tool_use", "template": "tools"}]
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    convert(folder, name="first.gguf")
    expected = {
        "general.sampling.temp": 0.5,
        "general.sampling.top_k": 7,
        "tokenizer.ggml.eos_token_id": 383,
        "tokenizer.ggml.eot_token_id": 382,
        "tokenizer.ggml.eos_token_ids": [383, 382, 381, 380],
        "tokenizer.chat_template": "plain",
        "tokenizer.chat_template.tool_use": "tools",
    }
    assert keys_of(tmp_path / "first.gguf").items() >= expected.items()
    (tmp_path / "own.jinja").write_text("own")
    for flags in ([], ["--tokenizer", folder]):
        convert(tmp_path / "first.gguf", "F16", "--chat-template", tmp_path / "own.jinja", *flags)
        templates = {key: value for key, value in keys_of(tmp_path / "out.gguf").items() if "chat_template" in key}
        assert templates == {"tokenizer.chat_template": "own"}
        hearth("run", tmp_path / "out.gguf", "hi", "--max-tokens", 1)


# ---- Files ----


def as_embedding_model(folder, pooling, *more):
    kinds = ["Transformer", "Pooling", *more]
    modules = [{"type": f"sentence_transformers.models.{kind}", "path": kind} for kind in kinds]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "Pooling").mkdir()
    (folder / "Pooling/config.json").write_text(json.dumps({"pooling_mode": pooling}))
    return folder


@pytest.mark.parametrize(("pooling", "number"), [("mean", "MEAN"), ("cls", "CLS"), ("lasttoken", "LAST")])
def test_an_embedding_model_keeps_its_pooling(convert, hearth, folder, tmp_path, pooling, number):
    assert convert(as_embedding_model(folder, pooling, "Normalize"), "F32").stderr == ""
    assert keys_of(tmp_path / "out.gguf")["llama.pooling_type"] == gguf.PoolingType[number]
    vectors = [
        hearth("embed", source, "the quick fox", "--kv-type", "f32", "--json").json["embeddings"]
        for source in (folder, tmp_path / "out.gguf")
    ]
    np.testing.assert_allclose(*vectors, atol=1e-5)


@pytest.mark.parametrize(
    ("modules", "settings", "words"),
    [
        (["max", "Normalize"], {}, "way of pooling"),
        (["mean"], {}, "not to normalise"),
        (["mean", "Normalize"], {"prompts": {"query": "Find: "}}, "prompts"),
        (["mean", "Normalize"], {"truncate_dim": 8}, "truncate_dim"),
    ],
)
def test_what_changes_the_vectors_gets_a_warning(convert, folder, modules, settings, words):
    (folder / "config_sentence_transformers.json").write_text(json.dumps(settings))
    assert words in convert(as_embedding_model(folder, *modules)).stderr


def test_a_model_without_its_output_layer_stays_one_that_embeds(convert, hearth, model, tmp_path):
    trunk = {name.removeprefix("model."): values for name, values in model.weights.items() if name != OUTPUT}
    assert "only to embed" in convert(save_folder(Checkpoint(WIDE, trunk), tmp_path / "trunk")).stderr
    assert hearth("inspect", tmp_path / "out.gguf", "--json").json["task"] == "embed"


def test_it_never_overwrites_its_source(convert, model, folder, tmp_path):
    source = save_gguf(model, tmp_path / "source.gguf")
    (tmp_path / "link.gguf").symlink_to(source)
    (tmp_path / "twin.gguf").hardlink_to(source)
    before = {path: path.read_bytes() for path in [source, *folder.iterdir()]}
    for name in ["source.gguf", "model/../source.gguf", "link.gguf", "twin.gguf"]:
        assert "is the source" in refusal(convert(source, name=name, expect=2))
    for path in [folder, *folder.iterdir()]:
        assert "another name" in refusal(convert(folder, name=path, expect=2))
    assert {path: path.read_bytes() for path in before} == before


def test_a_failure_leaves_the_earlier_file(convert, hearth, libhearth, folder, tmp_path):
    (tmp_path / "out").mkdir()
    target = tmp_path / "out/model.gguf"
    target.write_bytes(b"GGUF of old")

    broken = random_model(WIDE)
    for value, kind in [(np.nan, "Q4_0"), (np.inf, "BF16"), (1e5, "F16"), (-1e5, "Q4_K_M")]:
        broken.weights[UP][-1, -1] = value
        message = refusal(convert(save_folder(broken, tmp_path / "broken"), kind, name=target, expect=3))
        assert "blk.0.ffn_up.weight has a value" in message

    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    command = [hearth.path, "convert", folder, target, "--type", "F16"]
    done = subprocess.run(command, env=hearth.environment(), preexec_fn=limit_size, capture_output=True, check=False)
    assert (done.returncode, done.stdout) == (1, b"")

    heard = []

    @ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_void_p)
    def cancel_halfway(done, total, _):
        heard.append(done)
        return done < total / 2

    libhearth.hearth_convert.restype = ctypes.c_void_p
    error = ctypes.c_void_p(libhearth.hearth_convert(bytes(folder), bytes(target), b"F16", None, cancel_halfway, None))
    assert libhearth.hearth_error_status(error) == 10
    libhearth.hearth_error_free(error)
    assert len(heard) > 2
    assert heard == sorted(heard)
    assert {path: path.read_bytes() for path in target.parent.iterdir()} == {target: b"GGUF of old"}


def test_refusals(convert, hearth, model, folder, tmp_path):
    assert "Q4_K_M" in refusal(convert(folder, "Q3_K", expect=2))
    assert "--type" in hearth("convert", folder, tmp_path / "out.gguf", expect=2).stderr
    assert "no folder" in refusal(convert(folder, name="absent/out.gguf", expect=2))
    assert "--adapter" in refusal(convert(folder, "F16", "--adapter", "a=b", expect=2))
    alien = tmp_path / "alien.gguf"
    alien.write_bytes(save_gguf(model, alien).read_bytes().replace(b"llama", b"alien", 1))
    assert "alien" in refusal(convert(alien, expect=3))
    (folder / "tokenizer.json").unlink()
    assert "--tokenizer" in refusal(convert(folder, expect=3))
    (folder / "config.json").write_text(json.dumps(WIDE | {"model_type": "bert"}))
    assert "the family bert" in refusal(convert(folder, expect=3))
    assert not (tmp_path / "out.gguf").exists()


# ---- Tokenizers ----


def model_for(reference, folder, padding=3):
    """The least model that takes this vocabulary."""
    size = reference.get_vocab_size() + padding
    config = small_config("llama", vocab_size=size, hidden_size=8, num_hidden_layers=1, tie_word_embeddings=True)
    write_folder(random_model(config), folder)
    return folder


@pytest.mark.parametrize("name", ["smollm2", "phi3"])
def test_real_tokenizers(convert, libhearth, smollm2, shared_data, tmp_path, name):
    source = smollm2 if name == "smollm2" else shared_data / "tokenizers/phi-3-mini"
    reference = Tokenizer.from_file(str(source / "tokenizer.json"))
    folder = model_for(reference, tmp_path / "model")
    for path in source.glob("token*.json"):
        shutil.copy(path, folder)
    assert convert(folder).stderr == ""
    indents = [" " * width + "the" for width in range(70)]
    texts = indents + random_texts(1, 1000, markers_of(reference))
    assert_agree(HearthTokenizer(libhearth, tmp_path / "out.gguf"), reference, texts)


@pytest.fixture(scope="module")
def byte_model():
    return train_bpe(random_texts(1, 1000), byte_level=True).to_str()


def words(number):
    return rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{number}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"  # noqa: E501


def splitting(tokenizer, pattern, nfc=False, whole=False):
    split = pre.Split(Regex(pattern), "isolated")
    tokenizer.pre_tokenizer = pre.Sequence([split, pre.ByteLevel(add_prefix_space=False, use_regex=False)])
    tokenizer.normalizer = normalizers.NFC() if nfc else None
    tokenizer.model.ignore_merges = whole
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def convert_with(convert, tokenizer, tmp_path, expect=0):
    folder = model_for(tokenizer, tmp_path / "model")
    tokenizer.save(str(folder / "tokenizer.json"))
    return convert(folder, expect=expect)


@pytest.mark.parametrize(
    ("name", "pattern", "features"),
    [
        ("llama-bpe", words(r"\p{N}{1,3}"), {"whole": True}),
        ("dbrx", words(r"\p{N}{1,3}"), {}),
        ("qwen2", words(r"\p{N}"), {"nfc": True}),
        ("stablelm2", words(r"\p{N}"), {}),
        (
            "qwen35",
            words(r"\p{N}").replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}"),
            {"nfc": True},
        ),
        ("gpt-2", r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+", {}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_the_pre_tokenizer_gets_its_name(convert, libhearth, byte_model, tmp_path, name, pattern, features):
    tokenizer = splitting(Tokenizer.from_str(byte_model), pattern, **features)
    tokenizer.add_special_tokens(["<|end|>"])
    tokenizer.add_tokens(["<think>"])
    assert convert_with(convert, tokenizer, tmp_path).stderr == ""
    assert keys_of(tmp_path / "out.gguf")["tokenizer.ggml.pre"] == name
    texts = random_texts(2, 200, ["<|end|>", "<think>"])
    assert_agree(HearthTokenizer(libhearth, tmp_path / "out.gguf"), tokenizer, texts)


def test_a_tokenizer_that_gguf_cannot_hold(convert, byte_model, tmp_path):
    tokenizer = splitting(Tokenizer.from_str(byte_model), words(r"\p{N}{1,2}"))
    assert "no name for the way" in refusal(convert_with(convert, tokenizer, tmp_path, expect=3))
    splitting(tokenizer, words(r"\p{N}")).normalizer = normalizers.Lowercase()
    assert "other tokens" in refusal(convert_with(convert, tokenizer, tmp_path, expect=3))
    splitting(tokenizer, words(r"\p{N}")).add_special_tokens([AddedToken("<|end|>", rstrip=True)])
    assert "spaces beside control tokens" in convert_with(convert, tokenizer, tmp_path).stderr
    unigram = Tokenizer(models.Unigram([("<unk>", 0.0), ("a", -1.0)], 0))
    assert "Unigram" in refusal(convert_with(convert, unigram, tmp_path, expect=3))

"""Each encoder family, container and sentence-transformers module, on small random models."""

import json
import shutil
from functools import partial

import numpy as np
import onnx
import pytest
import torch
from safetensors.numpy import load_file, save_file
from scipy.special import expit, softmax
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer

from tests.makers.encoders import POSITIONS, load, save_small_encoder, small_tokenizer, write_gguf, write_onnx
from tests.makers.small import random_model, save_folder, small_config
from tests.reference.families import random_checkpoint
from tests.reference.features import FEATURES
from tests.reference.oracles import transformers_model
from tests.reference.texts import class_scores, embeddings, first_outputs, logits, relevance, unit
from tests.support.refusal import refusal

FAMILIES = ["bert", "distilbert", "roberta", "xlm-roberta"]
TEXTS = ["the cat sat on the mat", "A", "Numbers: 12, 345!", "one [SEP] two </s> three", "long words " * 8 + "end"]
QUERY = "where is the cat?"


def assert_equal(actual, expected):
    np.testing.assert_allclose(actual, np.asarray(expected), atol=2e-5, rtol=1e-5)


def mean_vectors(folder, texts, **tokenizing):
    return unit(np.array([states.mean(0).numpy() for states in first_outputs(folder, texts, **tokenizing)]))


def in_container(folder, container):
    if container == "gguf":
        return write_gguf(folder, folder.with_suffix(".gguf"))
    return write_onnx(folder, folder.with_suffix(".export")) if container == "onnx" else folder


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "model"


# ---- Families ----


@pytest.mark.parametrize("container", ["safetensors", "gguf", "onnx"])
@pytest.mark.parametrize("family", FAMILIES)
def test_embeddings_up_to_the_last_position(hearth, folder, family, container):
    model = in_container(save_small_encoder(folder, family), container)
    texts, limit = [*TEXTS, "x" * 200 + " y" * 200], POSITIONS - 2 * ("roberta" in family)
    expected = mean_vectors(folder, texts, truncation=True, max_length=limit)
    assert_equal(embeddings(hearth, model, texts, "--truncate"), expected)
    assert f"the model takes {limit};" in refusal(hearth, "embed", model, texts[-1], expect=2)


@pytest.mark.parametrize("container", ["safetensors", "gguf", "onnx"])
@pytest.mark.parametrize("family", FAMILIES)
def test_heads(hearth, tmp_path, family, container):
    classifier, reranker = (save_small_encoder(tmp_path / str(classes), family, classes) for classes in (3, 1))
    model = in_container(classifier, container)
    if (family, container) == ("bert", "gguf"):
        assert "lacks the first layer of its classifier" in refusal(hearth, "classify", model, "Hi", expect=3)
        return
    assert_equal(class_scores(hearth, model, TEXTS), logits(classifier, TEXTS).softmax(-1))
    assert hearth("inspect", model, "--json").json["labels"] == ["class 0", "class 1", "class 2"]
    expected = logits(reranker, TEXTS, QUERY, truncation=True, max_length=POSITIONS - 2 * ("roberta" in family))
    assert_equal(relevance(hearth, in_container(reranker, container), QUERY, TEXTS, "--truncate"), expected[:, 0])


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("bert", {"hidden_act": "gelu_new"}),
        ("bert", {"hidden_act": "relu", "type_vocab_size": 1}),
        ("distilbert", {"sinusoidal_pos_embds": True}),
        ("camembert", {"hidden_act": "silu"}),
    ],
)
def test_variants(hearth, folder, family, changes):
    texts = [*TEXTS, "a <pad> has no position <pad> here"]
    assert_equal(embeddings(hearth, save_small_encoder(folder, family, **changes), texts), mean_vectors(folder, texts))


@pytest.mark.parametrize(
    ("problem", "score"), [("multi_label_classification", torch.sigmoid), ("regression", lambda values: values)]
)
def test_scores_follow_the_problem_type(hearth, folder, problem, score):
    save_small_encoder(folder, "bert", 3, problem_type=problem)
    assert_equal(class_scores(hearth, folder, TEXTS), score(logits(folder, TEXTS)))


@pytest.mark.parametrize(("last", "score"), [("Softmax", partial(softmax, axis=-1)), ("Sigmoid", expit)])
def test_a_graphs_probabilities_are_kept(hearth, folder, last, score):
    path = in_container(save_small_encoder(folder, "bert", 3), "onnx") / "model.onnx"
    model = onnx.load(path)
    model.graph.node.append(onnx.helper.make_node(last, ["logits"], ["probabilities"]))
    model.graph.output[0].name = "probabilities"
    onnx.save(model, path)
    assert_equal(class_scores(hearth, path, TEXTS), score(np.asarray(logits(folder, TEXTS))))


def test_a_pretraining_checkpoint_from_tensorflow(hearth, folder):
    expected = mean_vectors(save_small_encoder(folder, "bert"), TEXTS)
    weights = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values
        for name, values in load_file(folder / "model.safetensors").items()
    }
    save_file(weights | {"cls.predictions.bias": np.zeros(3, np.float32)}, folder / "model.safetensors")
    change_json(folder / "config.json", architectures=["BertForMaskedLM"])
    assert_equal(embeddings(hearth, folder, TEXTS), expected)
    assert hearth("embed", folder, "Hi").stderr == ""


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("mpnet", {}),
        ("deberta-v2", {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 16}),
        ("modernbert", {"local_attention": 8}),
    ],
)
def test_other_families_run_from_onnx(hearth, folder, family, changes):
    save_small_encoder(folder, family, **changes)
    assert "use an ONNX export" in refusal(hearth, "embed", folder, "Hi", expect=3)
    assert_equal(embeddings(hearth, in_container(folder, "onnx"), TEXTS), mean_vectors(folder, TEXTS))


def test_an_export_of_one_length_is_padded(hearth, folder):
    model = write_onnx(save_small_encoder(folder, "roberta"), folder.with_suffix(".export"), length=40)
    assert_equal(embeddings(hearth, model, TEXTS[:4]), mean_vectors(folder, TEXTS[:4]))
    assert "the model takes 40;" in refusal(hearth, "embed", model, TEXTS[4], expect=2)


def test_a_gguf_names_its_pooling(hearth, folder):
    model = write_gguf(save_small_encoder(folder, "bert"), folder.with_suffix(".gguf"), pooling="CLS")
    assert_equal(embeddings(hearth, model, TEXTS), unit(np.array([s[0].numpy() for s in first_outputs(folder, TEXTS)])))


# ---- sentence-transformers' files ----


def save_pipeline(folder, base, *modules, **settings):
    pipeline = SentenceTransformer(modules=[Transformer(str(base)), *modules], device="cpu", **settings)
    pipeline.save(str(folder), create_model_card=False)
    return pipeline


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save_small_encoder(tmp_path_factory.mktemp("bert"), "bert")


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize(
    ("mode", "option"),
    [
        ("cls", "cls"),
        ("max", "max"),
        ("mean", "mean"),
        ("mean_sqrt_len_tokens", "mean_sqrt"),
        ("weightedmean", "weighted_mean"),
        ("lasttoken", "last"),
    ],
)
def test_pooling(hearth, folder, bert, mode, option, include_prompt):
    pipeline = save_pipeline(folder, bert, Pooling(64, mode, include_prompt))
    expected = pipeline.encode(TEXTS, prompt="q: ")
    assert_equal(embeddings(hearth, folder, TEXTS, "--prefix", "q: "), expected)
    assert_equal(embeddings(hearth, bert, TEXTS, "--pooling", option, "--no-normalize"), pipeline.encode(TEXTS))


def test_joined_poolings_dense_layers_and_fewer_dimensions(hearth, folder, bert):
    layers = Dense(128, 48), Dense(48, 40, bias=False, activation_function=torch.nn.Identity())
    pipeline = save_pipeline(folder, bert, Pooling(64, ("mean", "cls")), *layers, Normalize())
    expected = pipeline.encode(TEXTS)
    assert_equal(embeddings(hearth, folder, TEXTS), expected)
    assert_equal(embeddings(hearth, folder, TEXTS, "--dimensions", 8), unit(expected[:, :8]))
    change_json(folder / "config_sentence_transformers.json", truncate_dim=16)
    assert_equal(embeddings(hearth, folder, TEXTS), unit(SentenceTransformer(str(folder)).encode(TEXTS)))
    assert "only 40" in refusal(hearth, "embed", folder, "Hi", "--dimensions", 41, expect=2)
    assert "its own pooling" in refusal(hearth, "embed", folder, "Hi", "--pooling", "max", expect=2)


def test_prompts(hearth, folder, bert):
    prompts = {"query": "q: ", "document": "d: ", "usual": "u: "}
    pipeline = save_pipeline(folder, bert, Pooling(64), Normalize(), prompts=prompts, default_prompt_name="usual")
    assert_equal(embeddings(hearth, folder, TEXTS), pipeline.encode(TEXTS))
    assert_equal(embeddings(hearth, folder, TEXTS, "--prefix", ""), pipeline.encode(TEXTS, prompt=""))
    cosines = pipeline.encode_document(TEXTS) @ pipeline.encode_query(QUERY)
    assert_equal(relevance(hearth, folder, QUERY, TEXTS), cosines)


def test_the_older_files_and_an_onnx_beside_them(hearth, tmp_path, folder):
    base = save_small_encoder(tmp_path / "cased", "roberta")
    save_pipeline(folder, base, Pooling(64))
    flags = {"pooling_mode_max_tokens": True, "pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / "1_Pooling/config.json").write_text(json.dumps({"word_embedding_dimension": 64} | flags))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 20, "do_lower_case": true}')
    texts = [TEXTS[0].upper(), *TEXTS[1:3]]
    expected = SentenceTransformer(str(folder)).encode(texts)
    assert_equal(embeddings(hearth, folder, texts, "--truncate"), expected)
    (folder / "onnx").mkdir()
    shutil.move(write_onnx(base, tmp_path / "export") / "model.onnx", folder / "onnx")
    assert_equal(embeddings(hearth, folder / "onnx/model.onnx", texts, "--truncate"), expected)


# ---- Decoders ----


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    folder = save_folder(random_model(small_config("llama", num_key_value_heads=2)), tmp_path_factory.mktemp("llama"))
    small_tokenizer("roberta").save_pretrained(folder)
    return folder


def test_a_chat_model_embeds(hearth, decoder):
    vectors = embeddings(hearth, decoder, TEXTS * 5, "--kv-type", "f32")
    assert_equal(vectors, mean_vectors(decoder, TEXTS * 5))
    assert np.array_equal(vectors[:5], embeddings(hearth, decoder, TEXTS, "--kv-type", "f32", "--prefill-chunk", 1))


@pytest.mark.parametrize("feature", {feature.config["model_type"]: name for name, feature in FEATURES.items()}.values())
def test_each_decoder_family_gives_its_last_hidden_states(hearth, folder, feature):
    transformers_model(random_checkpoint(FEATURES[feature].config)).base_model.save_pretrained(folder)
    small_tokenizer("roberta").save_pretrained(folder)
    expected = [states.mean(0).numpy() for states in first_outputs(folder, TEXTS)]
    assert_equal(embeddings(hearth, folder, TEXTS, "--kv-type", "f32", "--no-normalize"), expected)


def test_a_decoder_saved_as_an_embedding_model(hearth, folder, decoder):
    prompt = "Represent this text for a search: "
    pipeline = save_pipeline(folder, decoder, Pooling(128, "lasttoken"), Normalize())
    assert "embed_tokens.weight" in load_file(folder / "model.safetensors")
    vectors = embeddings(hearth, folder, TEXTS, "--kv-type", "f32", "--prefix", prompt)
    assert_equal(vectors, pipeline.encode(TEXTS, prompt=prompt, batch_size=1))
    assert np.array_equal(vectors[2:3], embeddings(hearth, folder, TEXTS[2:3], "--kv-type", "f32", "--prefix", prompt))
    cosines = pipeline.encode(TEXTS, batch_size=1) @ pipeline.encode(QUERY)
    assert_equal(relevance(hearth, folder, QUERY, TEXTS, "--kv-type", "f32"), cosines)
    assert "use hearth embed" in hearth("run", folder, "Hi", expect=3).stderr
    change_json(folder / "config.json", is_causal=False)
    assert "is_causal: false" in refusal(hearth, "embed", folder, "Hi", expect=3)


# ---- Refusals ----


@pytest.mark.parametrize(
    ("file", "changes", "words"),
    [
        ("config.json", {"position_embedding_type": "relative_key"}, '"relative_key" is not supported'),
        ("config.json", {"hidden_act": "mish"}, '"mish" is not supported'),
        ("config.json", {"is_decoder": True}, "is_decoder"),
        ("config.json", {"num_attention_heads": 5}, "5 attention heads"),
        ("config.json", {"num_hidden_layers": 3}, "encoder.layer.2.attention.self.query.weight is missing"),
        ("config.json", {"max_position_embeddings": 512}, "position_embeddings.weight has the shape"),
        ("1_Pooling/config.json", {"pooling_mode": "median"}, '"median" is not supported'),
        ("2_Dense/config.json", {"in_features": 65}, "do not fit vectors of 64"),
        ("2_Dense/config.json", {"out_features": 9}, "linear.weight"),
        ("2_Dense/config.json", {"activation_function": "torch.nn.GELU"}, "Tanh or Identity"),
        ("2_Dense/config.json", {"module_output_name": "scores"}, "only a plain Dense"),
        ("1_Pooling/config.json", None, "config.json is missing"),
        ("2_Dense/model.safetensors", None, "2_Dense/model.safetensors"),
    ],
)
def test_what_would_give_other_vectors_is_refused(hearth, folder, bert, file, changes, words):
    save_pipeline(folder, bert, Pooling(64), Dense(64, 8))
    if changes:
        change_json(folder / file, **changes)
    else:
        (folder / file).unlink()
    assert words in refusal(hearth, "embed", folder, "Hi", expect=3)


def test_a_model_made_for_another_job_says_which(hearth, tmp_path, bert):
    classifier, reranker = (save_small_encoder(tmp_path / str(classes), "bert", classes) for classes in (3, 1))
    assert load(classifier)[0].num_parameters() == hearth("inspect", classifier, "--json").json["parameters"]
    for model, task in ((bert, "embed"), (classifier, "classify"), (reranker, "rerank")):
        assert hearth("inspect", model, "--json").json["task"] == task
        assert f"use hearth {task}" in refusal(hearth, "run", model, "Hi", expect=3)
    assert "use hearth embed" in refusal(hearth, "bench", bert, expect=3)
    assert "labels        class 0, class 1, class 2\n" in hearth("inspect", classifier).stdout
    assert "use it to rerank" in refusal(hearth, "embed", reranker, "Hi", expect=3)
    assert "use it to classify" in refusal(hearth, "rerank", classifier, "Who?", "Hi", expect=3)
    assert "its own labels" in refusal(hearth, "classify", classifier, "Hi", "--label", "a", "--label", "b", expect=2)
    assert "no labels of its own" in refusal(hearth, "classify", bert, "Hi", expect=2)

"""The routes that embed, rerank, classify and tokenize. Their results are the commands', bit for bit."""

import base64
import math

import numpy as np
import openai
import pytest
from langchain_openai import OpenAIEmbeddings

from tests.makers.hub import FILES, snapshot
from tests.support.server import Server

TEXTS = ["Limes are green.", "Lima is in Peru.", "Ça coûte 5 € 🙂"]
QUERY = "Where is Lima?"
TOO_LONG = "word " * 600
LABELS = ["fruit=things to eat", "place"]


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def minilm(served):
    return served["minilm"]


@pytest.fixture(scope="module")
def vectors(hearth, minilm):
    return np.float32(hearth("embed", minilm, *TEXTS, "--json").json["embeddings"])


def vectors_of(response):
    assert [(item.object, item.index) for item in response.data] == [
        ("embedding", i) for i in range(len(response.data))
    ]
    return np.float32([item.embedding for item in response.data])


@pytest.mark.parametrize("form", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
def test_embeddings_are_the_commands(server, client, vectors, form):
    response = client.embeddings.create(model="minilm", input=TEXTS, user="ignored", **form)
    assert np.array_equal(vectors_of(response), vectors)
    tokens = sum(len(server.post("/tokenize", {"model": "minilm", "text": text}).json["tokens"]) for text in TEXTS)
    assert (response.object, response.model) == ("list", "minilm")
    assert (response.usage.prompt_tokens, response.usage.total_tokens) == (tokens, tokens)


def test_a_cloud_models_name_reaches_the_embedding_model(client, vectors):
    response = client.embeddings.create(model="text-embedding-3-small", input=TEXTS[1])
    assert np.array_equal(vectors_of(response), vectors[1:2])


@pytest.mark.parametrize("dimensions", [1, 2, 3, 64])
def test_fewer_dimensions_have_length_one_and_padded_base64(server, vectors, dimensions):
    body = {"model": "minilm", "input": TEXTS[0], "dimensions": dimensions}
    vector = np.array(server.post("/v1/embeddings", body).json["data"][0]["embedding"], "<f4")
    start = vectors[0, :dimensions]
    np.testing.assert_allclose(vector, start / np.linalg.norm(start), atol=1e-6)
    text = server.post("/v1/embeddings", {**body, "encoding_format": "base64"}).json["data"][0]["embedding"]
    assert text == base64.b64encode(vector.tobytes()).decode()


def test_many_texts_keep_their_order(client, vectors):
    response = client.embeddings.create(model="minilm", input=TEXTS * 23)
    assert np.array_equal(vectors_of(response), np.tile(vectors, (23, 1)))


def test_langchain_embeds(server, vectors):
    embeddings = OpenAIEmbeddings(base_url=f"{server.url}/v1", api_key="none", check_embedding_ctx_length=False)
    assert np.array_equal(np.float32(embeddings.embed_documents(TEXTS)), vectors)
    assert np.array_equal(np.float32(embeddings.embed_query(TEXTS[0])), vectors[0])


def test_a_long_text_is_cut_only_when_asked(hearth, minilm, client):
    with pytest.raises(openai.BadRequestError, match=r"input\[40\].*602 tokens") as refusal:
        client.embeddings.create(model="minilm", input=["a"] * 40 + [TOO_LONG])
    assert (refusal.value.param, refusal.value.code) == ("input", "context_length_exceeded")
    response = client.embeddings.create(model="minilm", input=TOO_LONG, extra_body={"truncate": True})
    expected = hearth("embed", minilm, TOO_LONG, "--truncate", "--json").json["embeddings"]
    assert np.array_equal(vectors_of(response), np.float32(expected))


def scores_of(results):
    return [{"index": result["index"], "score": result["score"]} for result in results]


def test_an_embedding_model_reranks(hearth, minilm, server):
    documents = [TEXTS[0], {"text": TEXTS[1], "id": 7}, TEXTS[2]]
    body = {"query": QUERY, "documents": documents, "return_documents": True, "top_n": 2}
    results = server.post("/v1/rerank", body).json["results"]
    assert scores_of(results) == hearth("rerank", minilm, QUERY, *TEXTS, "--json").json[:2]
    assert [result["document"] for result in results] == [documents[1], {"text": TEXTS[0]}]
    assert [result["relevance_score"] for result in results] == pytest.approx([(1 + r["score"]) / 2 for r in results])
    assert server.post("/v1/rerank", {"query": QUERY, "documents": []}).json["results"] == []


def test_a_cross_encoder_reranks(hearth):
    model = snapshot("cross-encoder/ms-marco-MiniLM-L6-v2", [name for name in FILES if "generation" not in name])
    with Server(hearth, model) as server:
        results = server.post("/v1/rerank", {"model": "any", "query": QUERY, "documents": TEXTS}).json["results"]
    assert scores_of(results) == hearth("rerank", model, QUERY, *TEXTS, "--json").json
    assert results[0].keys() == {"index", "score", "relevance_score"}
    for result in results:
        assert result["relevance_score"] == pytest.approx(1 / (1 + math.exp(-result["score"])), rel=1e-5)


@pytest.mark.parametrize("name", ["minilm", "smollm2"])
def test_labels_are_the_commands(hearth, server, served, name):
    reply = server.post("/v1/classify", {"model": name, "input": TEXTS[:2], "label": LABELS})
    flags = [f"--label={label}" for label in LABELS]
    assert reply.json == hearth("classify", served[name], *TEXTS[:2], *flags, "--json").json


@pytest.mark.parametrize("name", ["minilm", "smollm2"])
@pytest.mark.parametrize("special", [True, False])
def test_tokens_are_the_commands(hearth, server, served, name, special):
    text, flags = "<|im_start|>[SEP] a\0b 🙂\n", [] if special else ["--no-special"]
    body = {"model": name} if special else {"model": name, "special": False}
    encoded = server.post("/tokenize", {**body, "text": text}).json
    assert encoded == hearth("tokenize", served[name], *flags, "--json", stdin=text.encode()).json
    decoded = server.post("/detokenize", {**body, "tokens": encoded["tokens"]}).json
    assert decoded == hearth("tokenize", served[name], "--decode", encoded["tokens"], *flags, "--json").json


RANKING = {"query": "a", "documents": ["b"]}


@pytest.mark.parametrize(
    ("path", "body", "field", "words"),
    [
        ("/v1/embeddings", {}, "input", "string"),
        ("/v1/embeddings", {"input": 1}, "input", "string"),
        ("/v1/embeddings", {"input": ["a", None]}, "input", "string"),
        ("/v1/embeddings", {"input": ["a", ""]}, "input", "input[1] is an empty"),
        ("/v1/embeddings", {"input": []}, "input", "1 to 2048"),
        ("/v1/embeddings", {"input": ["a"] * 2049}, "input", "1 to 2048"),
        ("/v1/embeddings", {"input": [1, 2]}, "input", "check_embedding_ctx_length=False"),
        ("/v1/embeddings", {"input": [[1], [2]]}, "input", "token ids"),
        ("/v1/embeddings", {"input": "a", "encoding_format": "hex"}, "encoding_format", "base64"),
        ("/v1/embeddings", {"input": "a", "dimensions": 0}, "dimensions", "1 or more"),
        ("/v1/embeddings", {"input": "a", "dimensions": 385}, "dimensions", "384"),
        ("/v1/embeddings", {"input": "a", "threads": 1}, "threads", "option of the model"),
        ("/v1/rerank", {"documents": ["a"]}, "query", "string"),
        ("/v1/rerank", {**RANKING, "query": TOO_LONG}, "query", "602 tokens"),
        ("/v1/rerank", {"query": "a", "documents": "b"}, "documents", "array"),
        ("/v1/rerank", {"query": "a", "documents": ["b", {"title": "c"}]}, "documents", "documents[1]"),
        ("/v1/rerank", {"query": "a", "documents": ["b"] * 10001}, "documents", "at most 10000"),
        ("/v1/rerank", {**RANKING, "top_n": 0}, "top_n", "1"),
        ("/v1/rerank", {**RANKING, "rank_fields": ["title"]}, "rank_fields", "text"),
        ("/v1/rerank", {**RANKING, "max_chunks_per_doc": 2}, "max_chunks_per_doc", "not supported"),
        ("/v1/rerank", {**RANKING, "max_tokens_per_doc": 2}, "max_tokens_per_doc", "not supported"),
        ("/v1/classify", {"input": "a"}, "label", "label"),
        ("/v1/classify", {"input": "a", "label": [str(i) for i in range(1001)]}, "label", "at most 1000"),
        ("/v1/classify", {"input": ["a"] * 20, "label": ["a" * (4 << 20) + "=a", "b"]}, "input", "64"),
        ("/tokenize", {"text": 1}, "text", "string"),
        ("/detokenize", {}, "tokens", "array"),
        ("/detokenize", {"tokens": [-1]}, "tokens", "0"),
        ("/detokenize", {"tokens": [10**6]}, "tokens", "1000000"),
    ],
)
def test_a_bad_request_names_its_field(server, path, body, field, words):
    reply = server.post(path, {"model": "minilm", **body})
    assert reply.status == 400
    assert reply.json["error"]["param"].startswith(field)
    assert words in reply.json["error"]["message"]

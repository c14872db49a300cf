"""Requests for the server's routes, and their replies less what differs from one time to the next."""

import re

from tests.makers.small import random_model, save_gguf, small_config

MESSAGES = [{"role": "user", "content": "hi"}]
CHAT = {"messages": MESSAGES, "max_tokens": 3, "seed": 1}
TOOL = {"type": "function", "function": {"name": "f", "parameters": {"const": {"n": 1}}}}
OLLAMA = {"options": {"num_predict": 3, "seed": 1}}
TEXTS = ["one", "two words"]

# A body of None means GET.
TOUR = {
    "chat": ("/v1/chat/completions", CHAT | {"n": 2, "logprobs": True, "top_logprobs": 1, "stop": ["zz"]}),
    "streamed chat": ("/v1/chat/completions", CHAT | {"stream": True, "stream_options": {"include_usage": True}}),
    "tool call": ("/v1/chat/completions", CHAT | {"max_tokens": 80, "tools": [TOOL], "tool_choice": "required"}),
    "json": ("/v1/chat/completions", CHAT | {"response_format": {"type": "json_object"}}),
    "completions": ("/v1/completions", {"prompt": TEXTS, "max_tokens": 2, "seed": 1, "logprobs": 1, "echo": True}),
    "responses": ("/v1/responses", {"input": "hi", "max_output_tokens": 16, "temperature": 0, "stream": True}),
    "embeddings": ("/v1/embeddings", {"input": TEXTS, "encoding_format": "base64"}),
    "classify": ("/v1/classify", {"input": TEXTS, "label": ["a", "b"]}),
    "tokenize": ("/tokenize", {"text": "one"}),
    "detokenize": ("/detokenize", {"tokens": [300, 301]}),
    "ollama chat": ("/api/chat", OLLAMA | {"messages": MESSAGES}),
    "ollama generate": ("/api/generate", OLLAMA | {"prompt": "hi", "stream": False}),
    "ollama embed": ("/api/embed", {"input": TEXTS}),
    "show": ("/api/show", {}),
    "tags": ("/api/tags", None),
    "models": ("/v1/models", None),
    "page": ("/", None),
}
VARYING = re.compile(r'"(\w*id|created|\w+_at|\w+_duration|cached_tokens|loaded)": ?("[^"]*"|\w+)|: keep-alive\n\n')


def save_tour_model(path):
    config = small_config("llama", hidden_size=32, intermediate_size=32, num_hidden_layers=1)
    return save_gguf(random_model(config), path, "Q8_0")


def visit(server, name, model="m"):
    path, body = TOUR[name]
    return server.get(path) if body is None else server.post(path, body | {"model": model})


def essence(reply):
    return reply.status, reply.headers["Content-Type"], VARYING.sub("", reply.text).lstrip()

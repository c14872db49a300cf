"""The server under load, and what HTTP costs: `python -m bench.server`.

Throughput is new tokens over the time from the first request to the last token, so prompts count as cost. Every
sequence has a prompt of its own, is greedy, and uses neither speculation nor the prompt cache. Hearth's clients stream
over HTTP and share the machine's cores. llama.cpp decodes the same sequences as one batch in this process, with no
server, at the settings that a trial found fastest. The engines take turns within each round.
Run it on an idle machine: llama.cpp slows many times over when its threads must share their cores.
"""

import argparse
import ctypes
import functools
import itertools
import json
import logging
import random
import re
import selectors
import socket
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np

from bench.compare import Spread
from tests.makers.smollm2 import smollm2_gguf
from tests.support.command import Hearth
from tests.support.generator import Generator, Model
from tests.support.paths import BUILD
from tests.support.server import Server

Prompts = list[list[int]]
LAST_CHUNK = b"\r\n0\r\n\r\n"
FIRST_TEXT = re.compile(rb'"content":"[^"]')
PLAIN: dict[str, Any] = {"temperature": 0, "speculate": False, "ignore_eos": True}
REST_SECONDS = 0.02  # until the other engine's threads have stopped spinning


def send(server: Server, path: str, body: dict[str, Any]) -> socket.socket:
    """Bare sockets, so that the clients take little of the cores."""
    data = json.dumps(body)
    peer = socket.create_connection(("127.0.0.1", server.port))
    peer.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n\r\n{data}".encode())
    return peer


def receive(peer: socket.socket) -> bytes:
    if data := peer.recv(1 << 16):
        return data
    raise RuntimeError("the server closed a connection before its answer was whole")


def serve_batch(server: Server, prompts: Prompts, new_tokens: int) -> None:
    request = PLAIN | {"max_tokens": new_tokens, "cache_prompt": False, "stream": True}
    request["stream_options"] = {"include_usage": True}
    replies = {send(server, "/v1/completions", request | {"prompt": prompt}): bytearray() for prompt in prompts}
    with selectors.DefaultSelector() as selector:
        for peer in replies:
            selector.register(peer, selectors.EVENT_READ, peer)
        while selector.get_map():
            for key, _ in selector.select():
                replies[key.data] += receive(key.data)
                if replies[key.data].endswith(LAST_CHUNK) or not replies[key.data].startswith(b"HTTP/1.1 200"):
                    selector.unregister(key.data)
                    key.data.close()
    for reply in replies.values():
        if b'"completion_tokens":%d,' % new_tokens not in reply:
            raise RuntimeError(f"an answer did not have {new_tokens} tokens: {bytes(reply[-500:])!r}")


class LlamaCppBatch:
    """A context for several sequences."""

    def __init__(self, path: Path, threads: int, sequences: int, length: int, **choices: bool) -> None:
        self.choices = choices
        loading = llama_cpp.llama_model_default_params()
        loading.use_extra_bufts = choices["repack"]
        self.model = llama_cpp.llama_model_load_from_file(bytes(path), loading)
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx, settings.n_seq_max = sequences * length, sequences
        settings.n_batch = max(settings.n_batch, sequences * length)
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = int(choices["flash_attention"])
        settings.kv_unified = choices["unified_cache"]
        self.context = self.model and llama_cpp.llama_init_from_model(self.model, settings)
        if not self.context:
            raise RuntimeError(f"llama.cpp could not load {path} with {choices}")
        self.vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(self.model))
        self.batch = llama_cpp.llama_batch_init(sequences * length, 0, 1)

    def _step(self, parts: Prompts, position: int) -> Prompts:
        """Appends a part to each sequence, and returns each one's likeliest next token."""
        batch, row = self.batch, 0
        for sequence, part in enumerate(parts):
            for offset, token in enumerate(part):
                batch.token[row], batch.pos[row], batch.logits[row] = token, position + offset, offset == len(part) - 1
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, sequence
                row += 1
        batch.n_tokens = row
        if status := llama_cpp.llama_decode(self.context, batch):
            raise RuntimeError(f"llama_decode failed with status {status}")
        logits = np.ctypeslib.as_array(llama_cpp.llama_get_logits(self.context), (len(parts), self.vocabulary))
        return [[int(token)] for token in logits.argmax(axis=1)]

    def run(self, prompts: Prompts, new_tokens: int) -> None:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self.context), False)
        tokens = self._step(prompts, 0)
        for step in range(new_tokens - 1):
            tokens = self._step(tokens, len(prompts[0]) + step)


def seconds_of(work: Callable[[], object]) -> float:
    time.sleep(REST_SECONDS)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rate(run: Callable[[Prompts, int], None], prompts: Prompts, new_tokens: int) -> float:
    return len(prompts) * new_tokens / seconds_of(lambda: run(prompts, new_tokens))


def fastest_llama_cpp(path: Path, threads: int, prompts: Prompts, new_tokens: int) -> LlamaCppBatch:
    rates: dict[LlamaCppBatch, float] = {}

    def attempt(**choices: bool) -> None:
        engine = LlamaCppBatch(path, threads, len(prompts), len(prompts[0]) + new_tokens, **choices)
        engine.run(prompts, 2)
        rates[engine] = rate(engine.run, prompts, new_tokens)
        print(f"llama.cpp's trial, {choices}: {rates[engine]:.0f} tokens/s", flush=True)

    for flash_attention, unified_cache in itertools.product((False, True), repeat=2):
        attempt(flash_attention=flash_attention, unified_cache=unified_cache, repack=True)
    attempt(**max(rates, key=rates.__getitem__).choices | {"repack": False})
    return max(rates, key=rates.__getitem__)


def compare_throughput(server: Server, path: Path, threads: int, arguments: argparse.Namespace) -> None:
    chance, count, new_tokens = random.Random(0), arguments.clients, arguments.new_tokens

    def draw() -> Prompts:
        return [chance.choices(range(300, 20_000), k=arguments.prompt_tokens) for _ in range(count)]

    peer = fastest_llama_cpp(path, threads, draw(), new_tokens)
    serve = functools.partial(serve_batch, server)
    serve(draw(), 2)
    engines: list[tuple[str, Callable[[Prompts, int], None], int]] = [
        (f"Hearth, {count} clients", serve, count),
        ("Hearth, 1 client", serve, 1),
        (f"llama.cpp, a batch of {count}", peer.run, count),
    ]
    rates: dict[str, list[float]] = {name: [] for name, _, _ in engines}
    for number in range(arguments.rounds):
        prompts = draw()
        for name, run, sequences in engines[:: -1 if number % 2 else 1]:
            rates[name].append(rate(run, prompts[:sequences], new_tokens))
    print(f"\n{threads} threads, {arguments.prompt_tokens} + {new_tokens} tokens; llama.cpp with {peer.choices}")
    many = rates[engines[0][0]]
    for name, values in rates.items():
        ratios = Spread.of([ours / theirs for ours, theirs in zip(many, values, strict=True)])
        comparison = "" if values is many else f"; {count} clients get {ratios} times that"
        print(f"{name}: {Spread.of(values)} tokens/s{comparison}")


def compare_first_token(server: Server, model: Model, pairs: int, cache_prompt: bool) -> None:
    """Over HTTP the time runs from before connecting until the first text has arrived."""
    options = PLAIN | {"max_tokens": 2, "cache_prompt": cache_prompt}
    chat = {"messages": [{"role": "user", "content": "Why is the sky blue?"}]}

    def by_library() -> float:
        start = time.perf_counter()
        generator = Generator(model, **options)
        generator.set_chat(chat)
        generator.next()
        seconds = time.perf_counter() - start
        generator.finish()
        return seconds

    def by_http() -> float:
        start, reply = time.perf_counter(), b""
        with send(server, "/v1/chat/completions", options | chat | {"stream": True}) as peer:
            while not FIRST_TEXT.search(reply):
                reply += receive(peer)
            seconds = time.perf_counter() - start
            while not reply.endswith(LAST_CHUNK):
                reply += receive(peer)
        return seconds

    times: dict[Callable[[], float], list[float]] = {by_library: [], by_http: []}
    for number in range(pairs + 1):
        for way in list(times)[:: -1 if number % 2 else 1]:
            time.sleep(REST_SECONDS)
            times[way].append(1e3 * way())
    library, http = (values[1:] for values in times.values())
    added = [over - direct for over, direct in zip(http, library, strict=True)]
    print(
        f"First token of a {'cached' if cache_prompt else 'new'} prompt, ms: library {statistics.median(library):.2f}, "
        f"HTTP {statistics.median(http):.2f}; HTTP adds {statistics.median(added):.2f} at the median, "
        f"{np.quantile(added, 0.9):.2f} at the 90th percentile"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a GGUF file; default: SmolLM2 as Q4_0")
    parser.add_argument("--threads", type=int, help="default: what Hearth chooses")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--prompt-tokens", type=int, default=32)
    parser.add_argument("--new-tokens", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--pairs", type=int, default=40, help="of first tokens")
    arguments = parser.parse_args()
    path = arguments.model or smollm2_gguf("Q4_0")
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    llama_cpp.llama_backend_init()
    with tempfile.TemporaryDirectory() as cache:
        hearth = Hearth(BUILD / "hearth", Path(cache))
        threads = arguments.threads or hearth("devices", "--json").json["threads"]
        with Server(hearth, path, "--threads", threads, "--parallel", arguments.clients) as server:
            compare_throughput(server, path, threads, arguments)
            # The server's packed weights, so that both sides read the same memory.
            model = Model(ctypes.CDLL(str(BUILD / "libhearth.so")), path, threads=threads, pack_cache=f"{cache}/packs")
            for cache_prompt in (True, False):
                compare_first_token(server, model, arguments.pairs, cache_prompt)


if __name__ == "__main__":
    main()

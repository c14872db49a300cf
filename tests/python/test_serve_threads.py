"""Many routes at once on tiny models, with clients that leave and models that come and go. scripts/test-races runs it
under ThreadSanitizer, whose first report ends the server."""

import random
from concurrent.futures import ThreadPoolExecutor

from tests.python.route_tour import CHAT, TOUR, essence, save_tour_model, visit
from tests.support.server import Server

CLIENTS = 6


def unload(server, model):
    """Unless it is busy."""
    assert server.post("/api/generate", {"model": model, "keep_alive": 0}).status == 200


def make_tour(server, expected, seed):
    chance = random.Random(seed)
    for name, model in chance.sample(sorted(expected), len(TOUR)):
        assert essence(visit(server, name, model)) == expected[name, model], name
        match chance.randrange(6):
            case 0:
                endless = CHAT | {"model": model, "stream": True, "max_tokens": 500, "ignore_eos": True}
                with server.start("/v1/chat/completions", endless) as call:
                    next(call.events())
            case 1:
                unload(server, model)
            case 2:
                assert server.get(chance.choice(["/metrics", "/health", "/api/ps"])).status == 200


def test_clients_side_by_side_get_the_replies_of_one_alone(hearth, tmp_path):
    path = save_tour_model(tmp_path / "m.gguf")
    options = ("--threads", 2, "--parallel", 3, "--provider", "cpu", "--prompt-cache", tmp_path / "prompts")
    with Server(hearth, f"a={path}", f"b={path}", *options) as server, ThreadPoolExecutor(CLIENTS) as pool:
        expected = {(name, model): essence(visit(server, name, model)) for name in TOUR for model in "ab"}
        assert {status for status, _, _ in expected.values()} == {200}
        for model in "ab":
            unload(server, model)
        for client in [pool.submit(make_tour, server, expected, seed) for seed in range(CLIENTS)]:
            client.result()
        assert server.metric("hearth_model_loads_total") > 2

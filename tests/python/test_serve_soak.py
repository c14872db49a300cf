"""64 clients at once, a fifth of whom hang up at random. HEARTH_SOAK_SECONDS=600 chooses the long form, which also
checks that memory is flat after the first minute; run it with -s to see its figures."""

import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait

from tests.makers.smollm2 import smollm2_gguf
from tests.support.server import Server, wait_until

SECONDS = int(os.environ.get("HEARTH_SOAK_SECONDS", "0"))
CLIENTS = 64
WARM_UP_SECONDS = 60
# The caches' pages come and go with the requests in hand.
MEMORY_SLACK = 16 << 20
ROUTE = "/v1/chat/completions"
TOPICS = ["rivers", "bread", "the moon", "chess", "winter", "bees", "trains", "glass"]


def request_of(number):
    """Greedy or seeded. The long form has more of them than the library keeps cached."""
    question = f"Write about {TOPICS[number % len(TOPICS)]} for a reader aged {number + 7}."
    return {
        "messages": [{"role": "user", "content": question}],
        "max_tokens": 8 + number % 33 if SECONDS else 3 + number % 4,
        "temperature": number % 3 / 2,
        "seed": number,
        "logprobs": True,
        "stream": number % 2 == 0,
    }


def answer_to(server, request):
    """The text, why it ended, and each token's log-probability, which would show a single changed bit."""
    with server.start(ROUTE, request) as call:
        assert call.response.status == 200
        choices = [part["choices"][0] for part in (call.events() if request["stream"] else [call.reply().json])]
    text = "".join(choice.get("delta", choice.get("message")).get("content") or "" for choice in choices)
    rows = [row["logprob"] for choice in choices for row in (choice.get("logprobs") or {}).get("content") or []]
    return text, choices[-1]["finish_reason"], rows


def stay(server, solo, chance, deadline):
    finished = 0
    while not finished or time.monotonic() < deadline:
        number = chance.randrange(len(solo))
        assert answer_to(server, request_of(number)) == solo[number]
        finished += 1
    return finished


def hang_up(server, solo, chance, deadline):
    """After a random time, which mostly falls in the queue, or after a random part of the answer."""
    left = 0
    while not left or time.monotonic() < deadline:
        streams = chance.random() < 0.5
        with server.start(ROUTE, request_of(chance.randrange(len(solo))) | {"stream": streams}) as call:
            if streams:
                list(zip(range(chance.randint(1, 6)), call.events(), strict=False))
            else:
                time.sleep(chance.uniform(0, 10 if SECONDS else 1))
        left += 1
    return left


def test_every_finished_answer_equals_its_solo_run(hearth):
    with Server(hearth, smollm2_gguf("Q4_0"), "--client-timeout", 600) as server, ThreadPoolExecutor(CLIENTS) as pool:
        alone = {"cache_prompt": False, "speculate": False}
        solo = [answer_to(server, request_of(number) | alone) for number in range(96 if SECONDS else 12)]
        assert len({text for text, _, _ in solo}) > len(solo) / 2
        assert all(rows for _, _, rows in solo)

        start = time.monotonic()
        roles = [hang_up if client % 5 == 0 else stay for client in range(CLIENTS)]
        clients = [pool.submit(role, server, solo, random.Random(i), start + SECONDS) for i, role in enumerate(roles)]
        memory = []
        while wait(clients, timeout=0.5).not_done:
            if WARM_UP_SECONDS < time.monotonic() - start < SECONDS:
                memory.append(server.metric("process_resident_memory_bytes"))
        for role, verb in ((stay, "finished"), (hang_up, "hung up")):
            print(sum(client.result() for client, own in zip(clients, roles, strict=True) if own is role), verb)

        wait_until(lambda: server.metric("hearth_requests_running") + server.metric("hearth_requests_waiting") == 0)
        assert server.metric("hearth_cached_tokens_total") > 0
        if SECONDS > WARM_UP_SECONDS:
            size = len(memory) // 4
            quarters = [statistics.median(memory[i * size : (i + 1) * size]) for i in range(4)]
            print("resident MiB by quarter, after the first minute:", *(f"{value / 2**20:.1f}" for value in quarters))
            assert max(quarters) <= quarters[0] + MEMORY_SLACK

"""The Python package frees everything, in any order, and answers Ctrl-C. Each case has a process of its own."""

import itertools
import json
import signal

import pytest

from tests.makers.hub import minilm_onnx_snapshot
from tests.makers.small import random_model, save_gguf, small_config
from tests.python.hub_site import REPO
from tests.python.mock_hub import PATIENCE_SECONDS
from tests.support.package import run_program, start_program

# glibc then overwrites what is freed, so that a later use shows.
POISONED = {"MALLOC_PERTURB_": 165, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    config = small_config("llama", num_hidden_layers=1, hidden_size=32, intermediate_size=32, head_dim=16)
    return save_gguf(random_model(config), tmp_path_factory.mktemp("lifetimes") / "small.gguf")


def test_any_order_of_closing_and_collecting(small_model):
    program = """
        import gc, itertools, pathlib, sys
        import hearth

        def make():
            model = hearth.Model(pathlib.Path(sys.argv[1]).read_bytes(), threads=1, max_tokens=2)
            tokenizer = model.tokenizer
            return [model, tokenizer, tokenizer.text_stream(), model.generator(), model.session()]

        def generate(generator):
            generator.rewind(0)
            generator.append([5, 6])
            return generator.logits()

        uses = [
            lambda model: model.embed("ab"),
            lambda tokenizer: tokenizer.encode("ab"),
            lambda stream: stream.push(300) + stream.finish(),
            generate,
            lambda session: session.run({"input_ids": [[5, 6]]})["logits"],
        ]
        expected = [repr(use(handle)) for use, handle in zip(uses, make())]
        gc.freeze()
        for turn, order in enumerate(itertools.permutations(range(len(uses)))):
            handles = dict(enumerate(make()))
            results = [use(handles[index]) for index, use in enumerate(uses)]
            for index in order:
                if (turn + index) % 2:
                    handles[index].close()
                    handles[index].close()
                    try:
                        uses[index](handles[index])
                    except hearth.InvalidInputError as error:
                        assert "is closed" in str(error)
                    else:
                        raise AssertionError(index)
                handles[index].cycle = handles[index]
                del handles[index]
                gc.collect()
                assert all(repr(uses[left](handles[left])) == expected[left] for left in handles)
            assert list(map(repr, results)) == expected
        print(turn + 1)
    """
    assert run_program(program, small_model, env=POISONED) == "120\n"


def test_a_thousand_rounds_leak_nothing(small_model):
    program = """
        import ctypes, gc, json, os, pathlib, sys, time
        import numpy as np
        import hearth, hearth.arrays, hearth.onnxruntime

        class Heap(ctypes.Structure):
            _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f used g h".split()]

        libc, path, threads = ctypes.CDLL(None), sys.argv[1], len(os.listdir("/proc/self/task"))
        libc.mallinfo2.restype = Heap

        def one_round():
            with hearth.Model(path, threads=2, max_tokens=2) as model:
                model.chat("a", logprobs=1)
                next(model.stream("a", ignore_eos=True), None)
                model.tokenizer.text_stream().push(model.tokenizer.encode("a")[-1])
                model.embed(["a"]), model.describe(), model.logits([1])
                try:
                    model.chat("a", top_p=2)
                except hearth.InvalidInputError:
                    pass
            hearth.Service(path, threads=1).chat("a", max_tokens=1)
            hearth.onnxruntime.InferenceSession(path, tier="auto", threads=1).run(None, {"input_ids": [[1]]})
            (hearth.arrays.asarray(np.ones(4, np.float32), context=hearth.arrays.Context(threads=1)) + 1).numpy()

        def held(rounds):
            for _ in range(rounds):
                one_round()
            # A thread that has given its result takes a moment to end. One that leaks ends the test by its timeout.
            while len(os.listdir("/proc/self/task")) > threads:
                time.sleep(0.01)
            in_cycles = gc.collect()  # which also empties Python's own free lists
            getattr(sys, '_clear_internal_caches', sys._clear_type_cache)()  # it keeps attributes' names
            heap = libc.mallinfo2()
            return {
                "bytes": heap.used + heap.mapped,
                "objects": sys.getallocatedblocks(),
                "in cycles": in_cycles,
                "files": len(os.listdir("/proc/self/fd")),
                "mappings": pathlib.Path("/proc/self/maps").read_text().count(path),
            }

        gc.disable()
        held(30)
        print(json.dumps([held(0), *(held(250) for _ in range(4))]))
    """
    uncached = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"}
    states = json.loads(run_program(program, small_model, env=uncached))
    growth = {name: sorted(b[name] - a[name] for a, b in itertools.pairwise(states)) for name in states[0]}
    # A leak of the least size, 32 bytes or one object a round, would show in every quarter. Python's own table of
    # names may grow once.
    assert growth["bytes"][-2] < 250 * 16
    assert sum(growth["objects"]) < 250
    assert max(state["in cycles"] for state in states) < 125
    assert growth["files"] == growth["mappings"] == [0] * 4


def test_closing_forking_and_exiting_while_threads_compute(endless_model):
    program = """
        import os, sys, threading, warnings
        import hearth, hearth.arrays

        model = hearth.Model(sys.argv[1], threads=2)
        assert model.chat("Hi").text == "hi"
        with warnings.catch_warnings(action="ignore"):
            child = os.fork()
        if not child:
            sys.exit(model.chat("Hi").text != "hi")
        assert os.waitpid(child, 0)[1] == 0

        generator, pending = model.generator(), hearth.arrays.asarray([1.0]) + 1
        generator.append([5] * 1_000_000)
        thread = threading.Thread(target=generator.next, daemon=True)
        thread.start()
        thread.join(0.2)
        model.close(), generator.close()
        thread.join(0.2)
        print(thread.is_alive())
    """
    assert run_program(program, endless_model, env=POISONED) == "True\n"


# Sends Ctrl-C once the call, which would take hours, has been computing for a while.
INTERRUPTING = """
import os, signal, sys, threading, time
import numpy as np
import hearth, hearth.arrays, hearth.genai as og

def interrupted(call):
    def interrupt(start=time.process_time()):
        while time.process_time() < start + 0.7:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    try:
        call()
    except KeyboardInterrupt:
        return True

path, long = sys.argv[1], np.full(1_000_000, 5, np.int32)
model = hearth.Model(path, threads=1)
"""
CALLS = {
    "prompt": """
generator = model.generator()
generator.append(long)
assert interrupted(generator.next)
generator.set_chat("Hi")
generator.next()
assert generator.text == "h"
""",
    "answer": "assert interrupted(lambda: model.chat('X', raw=True))",
    "logits": "assert interrupted(lambda: model.logits(long))",
    "session": "assert interrupted(lambda: model.session().run({'input_ids': long[None].astype(np.int64)}))",
    "service": "assert interrupted(lambda: hearth.Service(path, threads=1).chat('X', raw=True))",
    "embed": """
encoder = hearth.Model(sys.argv[2], threads=1)
assert interrupted(lambda: encoder.embed(["A text of some length, to be embedded."] * 1_000_000))
assert encoder.embed("Hi").shape == (384,)
""",
    "arrays": """
x = hearth.arrays.asarray(np.ones((1, 2_000_000, 1, 8), np.float32), context=hearth.arrays.Context(threads=1))
assert interrupted(hearth.arrays.attention(x, x, x).numpy)
""",
    "genai batch": """
genai = og.Model(path, threads=1)
params = og.GeneratorParams(genai)
params.set_search_options(batch_size=2)
generator = og.Generator(genai, params)
assert interrupted(lambda: generator.append_tokens(long))
generator.rewind_to(0)
generator.append_tokens(og.Tokenizer(genai).encode_batch(["X", "Y"]))
generator.generate_next_token()
assert og.Tokenizer(genai).decode(generator.get_next_tokens()) == "YZ"
""",
}


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_while_computing(endless_model, call):
    program = f"{INTERRUPTING}\n{CALLS[call]}\nprint(model.chat('Hi'))"
    assert run_program(program, endless_model, minilm_onnx_snapshot() / "onnx" / "model.onnx") == "hi\n"


def test_ctrl_c_during_a_download_which_then_resumes(site, near_model):
    program = f"""
        import signal, hearth
        signal.signal(signal.SIGINT, signal.default_int_handler)
        print(hearth.chat("{REPO}", "Hi", threads=1))
    """
    site.hub.publish(REPO, {"tiny-Q4_0.gguf": near_model.read_bytes()})
    site.hub.faults["tiny-Q4_0.gguf"].append(site.hub.stall_after(100_000))
    with start_program(program, env=site.env) as process:
        assert site.hub.stalled.wait(PATIENCE_SECONDS)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=PATIENCE_SECONDS / 2)
    assert (process.returncode, errors.splitlines()[-1]) == (-signal.SIGINT, "KeyboardInterrupt")
    assert site.names() == []
    with start_program(program, env=site.env) as process:
        assert process.communicate(timeout=PATIENCE_SECONDS)[0] == "near\n"


def test_a_missing_library_is_an_import_error(tmp_path):
    with start_program("import hearth", env={"HEARTH_LIBRARY_PATH": tmp_path}) as process:
        last = process.communicate()[1].splitlines()[-1]
    assert last.startswith(f"ImportError: cannot load {tmp_path}/libhearth.so.0")

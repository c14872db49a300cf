"""The first two C examples answer as the command does."""

import subprocess

from tests.support.paths import BUILD


def example(name, *arguments):
    return subprocess.run([BUILD / "examples" / name, *arguments], capture_output=True, text=True)


def test_chat(hearth, smollm2):
    question = "What is the capital of France? Answer in one sentence."
    answer = example("chat", smollm2, question)
    assert answer.returncode == 0
    assert "Paris" in answer.stdout
    assert answer.stdout == hearth("run", smollm2, question, "--json").json["text"] + "\n"


def test_the_loop_driven_by_hand(hearth, smollm2):
    expected = hearth("run", smollm2, "Once upon a time", "--raw", "--max-tokens", 12, "--json").json["text"]
    answer = example("generate", smollm2, "Once upon a time", '{"max_tokens": 12}')
    assert answer.returncode == 0
    assert answer.stdout.endswith(expected + "\n")


def test_a_missing_model_is_named(tmp_path):
    for name in ("chat", "generate"):
        answer = example(name, tmp_path / "absent.gguf", "Hello")
        assert answer.returncode == 1
        assert "absent.gguf" in answer.stderr

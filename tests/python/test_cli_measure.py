"""score, bench and inspect."""

import resource
import statistics
import subprocess

import numpy as np
import pytest

from tests.makers.checkpoint import OUTPUT, write_folder
from tests.makers.scripted import pieces_of, scripted_model
from tests.makers.small import random_model, random_tokens, save_gguf, small_config
from tests.support.refusal import refusal
from tests.support.terminal import Terminal

CONTEXT = 64
CONFIG = small_config("llama", max_position_embeddings=CONTEXT)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_gguf(random_model(CONFIG), tmp_path_factory.mktemp("measure") / "model.gguf")


@pytest.fixture(scope="module")
def without_tokenizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measure")
    write_folder(random_model(CONFIG), folder)
    return folder


def listed(tokens):
    return ",".join(map(str, tokens))


def losses(logits, tokens):
    rows = logits[:-1].astype(np.float64)
    return np.logaddexp.reduce(rows, axis=1) - rows[np.arange(len(rows)), tokens[1:]]


def test_score_equals_the_known_logits_of_a_scripted_model(hearth, tmp_path):
    scripted = scripted_model(pieces_of("abc"))
    write_folder(scripted, tmp_path)
    tokens = [260, 261, 262, 383, 0, 260]
    expected = scripted.weights[OUTPUT].T[tokens] * 384**0.5
    result = hearth("score", tmp_path, "--tokens", listed(tokens), "--logits", tmp_path / "out.npy", "--json").json
    saved = np.load(tmp_path / "out.npy")
    assert saved.dtype == np.float32
    np.testing.assert_allclose(saved, expected, atol=1e-5)
    assert result == {"perplexity": pytest.approx(np.exp(losses(expected, tokens).mean()), rel=1e-5), "count": 5}


@pytest.mark.parametrize(("count", "window"), [(100, 40), (81, 40), (128, CONTEXT), (10, 1000)])
def test_each_window_is_scored_alone(hearth, without_tokenizer, tmp_path, count, window):
    def score(tokens, *flags):
        out = tmp_path / "out.npy"
        result = hearth("score", without_tokenizer, "--tokens", listed(tokens), "--logits", out, "--json", *flags)
        return result.json, np.load(out)

    tokens = random_tokens(CONFIG, count)
    parts = [tokens[start : start + window] for start in range(0, count, window)]
    alone = [score(part)[1] for part in parts]
    result, logits = score(tokens, "--window", window)
    np.testing.assert_array_equal(logits, np.concatenate(alone))
    expected = np.concatenate([losses(*pair) for pair in zip(alone, parts, strict=True)])
    assert result == {"perplexity": pytest.approx(np.exp(expected.mean()), rel=1e-12), "count": count - len(parts)}


def test_a_text_gets_bos_and_its_control_tokens_stay_plain(hearth, model, tmp_path):
    text = "a café<|end|>\nb"
    tokens = [1, *hearth("tokenize", model, text, "--no-special", "--json").json["tokens"]]
    expected = hearth("score", model, "--tokens", listed(tokens), "--json").json
    (tmp_path / "text").write_bytes(text.replace("\n", "\r\n").encode("cp1252"))
    assert hearth("score", model, "--file", tmp_path / "text", "--json").json == expected
    line = f"perplexity {expected['perplexity']:.4f} over {len(tokens) - 1} predicted tokens\n"
    assert hearth("score", model, "--file", "-", stdin=text.encode()).stdout == line


def test_score_refusals(hearth, model, without_tokenizer, tmp_path):
    def refused(*flags):
        return refusal(hearth, "score", model, *flags, expect=2)

    text = tmp_path / "text"
    text.write_text("#" * 98)
    assert all(part in refused("--file", text) for part in ("100 tokens", f"--window {CONTEXT}"))
    assert "the window has 65 tokens" in refused("--file", text, "--window", 65)
    assert "at least 2 tokens" in refused("--tokens", "5")
    assert "384" in refused("--tokens", "1,384")
    assert "No such file" in refused("--file", tmp_path / "absent")
    assert "no folder" in refused("--tokens", "1,2", "--logits", tmp_path / "absent" / "out.npy")
    assert "a file's name" in refused("--tokens", "1,2", "--logits", tmp_path)
    assert "would overwrite" in refused("--file", text, "--logits", text)
    assert "would overwrite" in refused("--tokens", "1,2", "--logits", model)
    assert "tokenizer" in refusal(hearth, "score", without_tokenizer, "--file", text, expect=3)


def test_logits_are_saved_whole_or_not_at_all(hearth, model, tmp_path):
    out = tmp_path / "out.npy"
    out.write_text("earlier")
    arguments = ["score", model, "--pack-cache=", "--logits", out, "--window", "2", "--tokens"]
    hearth(*arguments, "1,2,3,999", expect=2)
    done = subprocess.run(
        [hearth.path, *arguments, "1,2,3,4"],
        capture_output=True,
        text=True,
        env=hearth.environment(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
    )
    assert (done.returncode, done.stderr) == (1, f"hearth: error: cannot write {out}: File too large\n")
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_text() == "earlier"


def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_no_file(hearth, model, tmp_path):
    text = tmp_path / "text"
    text.write_text("#" * 1_000_000)
    with Terminal(hearth, "score", model, "--file", text, "--window", 8, "--logits", tmp_path / "out.npy") as terminal:
        terminal.until("] 0 of 1000002")
        terminal.type("\x03")
        terminal.finish(expect=130)
    assert list(tmp_path.iterdir()) == [text]


@pytest.mark.parametrize(("batch", "repeat"), [(1, 3), (3, 2)])
def test_bench_reports_the_median_of_its_runs(hearth, without_tokenizer, batch, repeat):
    flags = ["--prompt-tokens", 24, "--new-tokens", 23, "--depth", 40, "--batch", batch, "--repeat", repeat]
    result = hearth("bench", without_tokenizer, *flags, "--max-tokens", 1, "--json").json
    assert len(result["runs"]) == repeat
    for key in ("prompt_tps", "decode_tps"):
        assert result[key] == statistics.median(run[key] for run in result["runs"]) > 0
    assert result["load_ms"] > 0
    assert result["peak_rss"] > 1 << 20


def test_bench_skips_a_part_of_no_tokens(hearth, model):
    only_decode = ["bench", model, "--prompt-tokens", 0, "--new-tokens", 4]
    assert hearth(*only_decode, "--json").json["prompt_tps"] is None
    assert [line.split()[0] for line in hearth(*only_decode).stdout.splitlines()] == ["decode", "load", "peak"]
    assert hearth("bench", model, "--prompt-tokens", 4, "--new-tokens", 0, "--json").json["decode_tps"] is None


def test_bench_must_fit_the_context(hearth, model):
    assert all(part in refusal(hearth, "bench", model, expect=2) for part in ("512", str(CONTEXT), "--prompt-tokens"))


def test_inspect(hearth, model):
    parameters = sum(values.size for values in random_model(CONFIG).weights.values())
    described = hearth("inspect", model, "--json").json
    expected = {"format": "gguf", "architecture": "llama", "parameters": parameters, "context_length": CONTEXT}
    assert described.items() >= (expected | {"layers": 2, "vocabulary_size": 384, "fallbacks": []}).items()
    assert set(described["memory"]) >= {"weights", "kv_per_token", "available", "fits"}
    assert described["placement"] == [{"provider": "cpu", "nodes": described["nodes"]["optimised"]}]

    summary = {line[:14].strip(): line[14:] for line in hearth("inspect", model).stdout.splitlines()}
    assert all(summary.values())
    assert summary["context"] == "64 tokens"
    assert summary["KV cache"] == "1.0 KiB a token"
    assert "F32" in summary["weights"]
    assert summary["fits"].startswith("yes")
    assert "fits          no" in hearth("inspect", model, "--memory", "1KiB").stdout


def test_inspect_draws_the_graph(hearth, model):
    dot = hearth("inspect", model, "--graph").stdout
    assert dot.startswith("digraph")
    assert hearth("inspect", model, "--graph", "--json").json == {"graph": dot}

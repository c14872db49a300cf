"""run, with several answers, a prompt cache, a draft model and a window."""

import json
import shutil

import pytest

from tests.makers.small import random_model, save_folder, save_gguf, small_config
from tests.support.refusal import refusal

PROMPT = "the quick brown fox jumps over the lazy dog " * 8
SAMPLING = ["--temperature", 0.4, "--seed", 3]


@pytest.fixture(scope="module")
def checkpoint():
    return random_model(small_config("llama"))


@pytest.fixture(scope="module")
def model(checkpoint, tmp_path_factory):
    return save_folder(checkpoint, tmp_path_factory.mktemp("search") / "model")


@pytest.fixture
def run(hearth, model):
    def answer(*flags, path=model):
        return hearth("run", path, PROMPT, "--max-tokens", 100, "--ignore-eos", "--logprobs", 1, "--json", *flags).json

    return answer


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--num-beams 0", "1 to 256"),
        ("--length-penalty nan", "-10 to 10"),
        ("--logprobs 101", "0 to 100"),
        ("--num-return-sequences 2", "greedy choice has one answer"),
        ("--num-beams 2 --num-return-sequences 3", "--num-return-sequences (3) is above --num-beams (2)"),
        ("--num-beams 5 --num-beam-groups 2 --diversity-penalty 1", "multiple of --num-beam-groups"),
        ("--num-beams 4 --num-beam-groups 2", "--diversity-penalty above 0"),
        ("--diversity-penalty 1", "set --num-beams"),
        ("--num-beams 2 --diversity-penalty 1 --temperature 1", "cannot sample"),
        ("--min-length 9 --max-length 8", "--min-length (9) is above --max-length (8)"),
        ("--logit-bias 384=1", "outside the vocabulary"),
        ("--logit-bias 5", "as in 42=-5"),
    ],
)
def test_a_wrong_search_is_refused_by_name(hearth, model, flags, words):
    assert words in refusal(hearth, "run", model, "a", *flags.split(), expect=2)


@pytest.mark.parametrize("cut", [["--top-k", 5], ["--top-p", 0.5], ["--min-p", 0.1]])
def test_a_cut_without_sampling_gets_one_notice(hearth, model, cut):
    command = ["run", model, "--file", "-", "--max-tokens", 1, *cut]
    notice = f"hearth: {cut[0]} changes nothing without sampling; set --temperature too\n"
    assert hearth(*command, stdin=b"a\nb").stderr == notice
    for choice in (SAMPLING, ["--temperature", 0], ["--no-do-sample"]):
        assert hearth(*command, *choice, stdin=b"a").stderr == ""


def test_a_length_from_the_models_files_is_not_blamed_on_a_flag(hearth, checkpoint, tmp_path):
    folder = save_folder(checkpoint, tmp_path / "model")
    (folder / "generation_config.json").write_text('{"max_length": 20}')
    assert "the model's files limit it and its answer to 20" in refusal(hearth, "run", folder, PROMPT, expect=2)
    assert "--max-length, which counts" in refusal(hearth, "run", folder, PROMPT, "--max-length", 21, expect=2)
    assert len(hearth("run", folder, PROMPT, "--max-tokens", 2, "--ignore-eos", "--json").json["tokens"]) == 2


def test_max_new_tokens_in_the_models_files_replaces_their_max_length(hearth, checkpoint, tmp_path):
    folder = save_folder(checkpoint, tmp_path / "model")
    (folder / "generation_config.json").write_text('{"max_length": 20, "max_new_tokens": 3, "min_new_tokens": 2}')
    run = hearth("run", folder, PROMPT, "--ignore-eos", "--json")
    assert (len(run.json["tokens"]), run.json["finish_reason"]) == (3, "length")
    assert 'ignoring "min_new_tokens"' in run.stderr
    assert len(hearth("run", folder, PROMPT, "--max-tokens", 5, "--ignore-eos", "--json").json["tokens"]) == 5


def test_a_ban_in_the_models_files_is_not_ignored_silently(hearth, checkpoint, tmp_path):
    folder = save_folder(checkpoint, tmp_path / "model")
    (folder / "generation_config.json").write_text(
        '{"suppress_tokens": [5], "bad_words_ids": [], "sequence_bias": null}'
    )
    (notice,) = hearth("run", folder, "a", "--max-tokens", 1).stderr.splitlines()
    assert 'ignoring "suppress_tokens"' in notice


@pytest.mark.parametrize("search", [["--num-beams", 3], SAMPLING])
def test_several_answers_are_printed_best_first(hearth, model, search):
    arguments = ["run", model, "a", "--max-tokens", 8, "--num-return-sequences", 3, *search]
    result = hearth(*arguments, "--json").json
    texts, scores = ([each[key] for each in result["sequences"]] for key in ("text", "score"))
    assert len(set(texts)) == 3
    assert scores == sorted(scores, reverse=True)
    assert result["text"] == texts[0]
    assert hearth(*arguments).stdout == "\n\n---\n\n".join(texts) + "\n"


def test_the_models_files_may_ask_for_beams(run, model, tmp_path):
    tuned = shutil.copytree(model, tmp_path / "tuned")
    keys = {"num_beams": 4, "num_return_sequences": 2, "diversity_penalty": 0.5}
    (tuned / "generation_config.json").write_text(json.dumps(keys))
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in keys.items()]
    assert run(path=tuned)["sequences"] == run(*flags)["sequences"]
    assert run("--num-beams", 1, path=tuned)["sequences"] == run()["sequences"]


def test_equal_rows_get_their_own_samples(hearth, model):
    flags = ["--temperature", 2, "--max-tokens", 20, "--ignore-eos", "--parallel", 2, "--json"]
    assert len({row["text"] for row in hearth("run", model, "--file", "-", *flags, stdin=b"a\n" * 9).json}) == 9


def test_rows_queue_for_memory_and_only_one_too_long_fails(hearth, model):
    memory = hearth("inspect", model, "--json").json["memory"]
    lines = [f"{n} {PROMPT}" for n in range(12)]
    arguments = ["run", model, "--file", "-", "--max-tokens", 60, "--ignore-eos", "--prefill-chunk", 8, "--json"]
    free = hearth(*arguments, stdin="\n".join(lines).encode()).json
    budget = memory["weights"] + 700 * memory["kv_per_token"]
    lines.append("q" * 900)
    tight = hearth(*arguments, "--memory", budget, stdin="\n".join(lines).encode(), expect=2).json
    assert tight[:-1] == free
    assert "raise --memory" in tight[-1]["error"]


def test_the_prompt_cache_is_off_until_asked_for_and_can_be_cleared(hearth, run, tmp_path):
    flags = ["--prompt-cache", tmp_path / "prompts", f"--pack-cache={tmp_path}/packs"]
    plain, first, second = run(), run(*flags), run(*flags)
    assert not list(hearth.cache.rglob("*.kv"))
    assert (first["cached_tokens"], second["cached_tokens"]) == (0, (plain["prompt_tokens"] - 1) // 32 * 32)
    assert plain["sequences"] == first["sequences"] == second["sequences"]
    assert run(*flags, "--kv-type", "q8")["cached_tokens"] == 0

    own = tmp_path / "prompts" / "notes.kv"
    own.write_text("mine")
    assert hearth("cache", *flags, "--json").json["prompts"]["files"] >= 2 * second["cached_tokens"] // 32
    hearth("cache", "clear", *flags)
    assert list(own.parent.iterdir()) == [own]


@pytest.mark.parametrize("search", [[], SAMPLING])
def test_a_draft_model_changes_no_answer(run, checkpoint, tmp_path, search):
    plain = run("--draft", "none", *search)
    good = run("--draft", save_gguf(checkpoint, tmp_path / "good.gguf", "Q8_0"), *search)
    bad = run("--draft", save_gguf(random_model(checkpoint.config, seed=1), tmp_path / "bad.gguf", "Q4_0"), *search)
    assert plain["sequences"] == good["sequences"] == bad["sequences"]
    assert plain["drafted_tokens"] == 0
    assert good["accepted_tokens"] > 60
    assert 0 < bad["drafted_tokens"] < 25


def test_a_draft_model_must_fit(hearth, model, smollm2, tmp_path):
    assert "same tokenizer" in refusal(hearth, "run", model, "a", "--draft", smollm2, expect=2)
    assert "--draft" in refusal(hearth, "run", model, "a", "--draft", tmp_path / "absent.gguf", expect=3)


def test_memory_is_flat_past_a_window(hearth, tmp_path):
    def growth(window):
        config = small_config("phi3", num_hidden_layers=16, sliding_window=window, max_position_embeddings=4096)
        path = save_folder(random_model(config), tmp_path / f"window-{window}")
        flags = ["--prompt-tokens", 0, "--new-tokens", 8, "--repeat", 1, "--kv-type", "f32", "--pack-cache=", "--json"]
        short, long = (hearth("bench", path, "--depth", depth, *flags).json["peak_rss"] for depth in (1000, 3000))
        return (long - short) / (
            2000 * hearth("inspect", path, "--kv-type", "f32", "--json").json["memory"]["kv_per_token"]
        )

    assert growth(None) > 0.8
    assert growth(64) < 0.1

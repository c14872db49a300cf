"""Greedy choice, beams and sampling against transformers, on SmolLM2 and on a small model that often ends."""

import functools
import json
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from scipy.stats import chisquare

from tests.makers.checkpoint import OUTPUT
from tests.makers.small import random_model, save_folder, small_config
from tests.reference.diverse_beams import diverse_beam_search
from tests.reference.oracles import forward, transformers_model
from tests.support.command import Hearth
from tests.support.logits import log_softmax

# Answers to these end after about 8 to 14 tokens, so that beams finish at different steps.
CAPITAL = "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n"
GREETING = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
REFRAIN = "One fish, two fish, one fish, two fish,"
STORY = "Once upon a time, there"


@dataclass(frozen=True)
class Pair:
    """One model, in Hearth and in transformers."""

    hearth: Hearth
    path: Path
    reference: transformers.PreTrainedModel
    ends: list[int]

    def encode(self, prompt):
        return self.hearth("tokenize", self.path, prompt, "--json").json["tokens"]

    def run(self, prompt, **keys):
        flags = []
        for key, value in keys.items():
            name = key.replace("_", "-")
            if isinstance(value, dict):
                flags += [f"--{name}={token}={bias}" for token, bias in value.items()]
            else:
                flags.append(
                    f"--{name}" if value is True else f"--no-{name}" if value is False else f"--{name}={value}"
                )
        return self.hearth("run", self.path, prompt, "--raw", "--kv-type", "f32", "--json", *flags).json["sequences"]

    def before_end(self, tokens):
        return list(tokens[: next((i for i, token in enumerate(tokens) if token in self.ends), None)])

    def log_probabilities(self, prompt):
        ids = self.encode(prompt)
        return functools.cache(lambda tokens: log_softmax(forward(self.reference, [*ids, *tokens])[-1]))

    def assert_same_search(self, prompt, keys):
        """`min_length` and `max_length` are given without the prompt's length."""
        ids = self.encode(prompt)
        keys = {key: value + len(ids) if key.endswith("_length") else value for key, value in keys.items()}
        actual = self.run(prompt, **keys)
        keys.pop("past_present_share_buffer", None)
        if "max_tokens" in keys:
            keys["max_new_tokens"] = keys.pop("max_tokens")
        if "logit_bias" in keys:
            keys["sequence_bias"] = {(token,): float(bias) for token, bias in keys.pop("logit_bias").items()}
        if "stop" in keys:
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.path)
            keys |= {"stop_strings": keys.pop("stop"), "tokenizer": tokenizer}
        settings = {"eos_token_id": self.ends, "pad_token_id": self.ends[0], "output_scores": True}
        expected = self.reference.generate(torch.tensor([ids]), return_dict_in_generate=True, **settings, **keys)
        answers = [self.before_end(sequence[len(ids) :]) for sequence in expected.sequences.tolist()]
        assert [sequence["tokens"] for sequence in actual] == answers
        if keys.get("num_beams", 1) > 1:
            scores = expected.sequences_scores.tolist()
            assert [sequence["score"] for sequence in actual] == pytest.approx(scores, rel=1e-3, abs=1e-5)

    def assert_same_diverse_beams(self, prompt, steps, beams, groups, strength):
        keys = {"num_beams": beams, "num_return_sequences": beams, "diversity_penalty": strength}
        actual = self.run(prompt, max_tokens=steps, **keys, **({} if groups == beams else {"num_beam_groups": groups}))
        expected = diverse_beam_search(self.log_probabilities(prompt), self.ends, steps, beams, groups, strength)
        assert [sequence["tokens"] for sequence in actual] == [self.before_end(tokens) for _, tokens in expected]
        assert [sequence["score"] for sequence in actual] == pytest.approx([score for score, _ in expected], rel=1e-3)


@pytest.fixture(scope="module")
def real(hearth, smollm2):
    model = transformers.AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32).eval()
    return Pair(hearth, smollm2, model, [2])


@pytest.fixture(scope="module")
def small(hearth, tmp_path_factory):
    model = random_model(small_config("llama"))
    model.weights[OUTPUT][-1] *= 4
    folder = save_folder(model, tmp_path_factory.mktemp("search") / "model")
    return Pair(hearth, folder, transformers_model(model), [383, 382, 2])  # the config's, template's and tokenizer's


SEARCHES = [
    *(
        (prompt, keys)
        for prompt in (CAPITAL, REFRAIN)
        for keys in (
            {},
            {"repetition_penalty": 1.5},
            {"no_repeat_ngram_size": 2},
            {"min_length": 11, "repetition_penalty": 0.8},
            {"num_beams": 2},
            {"num_beams": 3, "no_repeat_ngram_size": 3, "num_return_sequences": 2},
            {"num_beams": 3, "repetition_penalty": 1.6, "num_return_sequences": 3},
        )
    ),
    *(
        (prompt, {"num_beams": 3, "num_return_sequences": 3, "length_penalty": penalty, "early_stopping": early})
        for prompt, penalty in ((CAPITAL, -1.0), (CAPITAL, 0.0), (CAPITAL, 1.0), (GREETING, 0.5), (GREETING, 2.0))
        for early in (False, True)
    ),
    (STORY, {"max_length": 5}),
    (STORY, {"max_length": 6, "num_beams": 8, "num_return_sequences": 8}),
    (STORY, {"max_tokens": 1, "num_beams": 4, "num_return_sequences": 4}),
    (STORY, {"no_repeat_ngram_size": 1}),
    (STORY, {"no_repeat_ngram_size": 1, "num_beams": 2, "length_penalty": 0.0}),
    (STORY, {"do_sample": True, "top_k": 1}),
    (STORY, {"do_sample": True, "top_p": 0.0, "temperature": 2.0}),
    (STORY, {"do_sample": True, "min_p": 1.0, "repetition_penalty": 1.2}),
    (STORY, {"do_sample": False, "temperature": 1.5, "top_k": 5, "top_p": 0.5}),
    (STORY, {"past_present_share_buffer": True}),
    (STORY, {"past_present_share_buffer": True, "num_beams": 2}),
    (STORY, {"logit_bias": {253: -20, 260: 3}}),
    (STORY, {"logit_bias": {253: -2}, "num_beams": 2, "repetition_penalty": 1.3}),
    (CAPITAL, {"stop": " is"}),
    (CAPITAL, {"stop": "Paris", "num_beams": 2}),
    (CAPITAL, {"min_length": 10, "num_beams": 2, "num_return_sequences": 2, "early_stopping": True}),
    (GREETING, {"min_length": 12, "max_length": 12, "no_repeat_ngram_size": 2}),
    (GREETING, {"num_beams": 5, "num_return_sequences": 4, "max_length": 11, "repetition_penalty": 1.1}),
]


@pytest.mark.parametrize(
    ("prompt", "keys"), SEARCHES, ids=lambda value: json.dumps(value) if isinstance(value, dict) else ""
)
def test_smollm2(real, prompt, keys):
    real.assert_same_search(prompt, keys if "max_length" in keys else {"max_tokens": 14} | keys)


@pytest.mark.parametrize("seed", range(80))
def test_random_keys(small, seed):
    choose = random.Random(seed).choice
    beams = choose([1, 2, 3, 5, 8])
    keys = {
        "max_length": choose([9, 20, 45]),
        "min_length": choose([0, 0, 4, 9]),
        "repetition_penalty": choose([1.0, 0.7, 1.4]),
        "no_repeat_ngram_size": choose([0, 0, 1, 2]),
    }
    if beams > 1:
        keys |= {"num_beams": beams, "num_return_sequences": choose([1, 2, beams])}
        keys |= {"length_penalty": choose([-0.5, 0.0, 1.0, 1.0, 2.0]), "early_stopping": choose([False, True])}
    small.assert_same_search(f"case {seed}", keys)


@pytest.mark.parametrize(
    ("prompt", "shape"), [(STORY, (6, 3, 3, 2.0)), (STORY, (6, 4, 2, 0.5)), (CAPITAL, (9, 4, 2, 1.0))]
)
def test_diverse_beams_of_smollm2(real, prompt, shape):
    real.assert_same_diverse_beams(prompt, *shape)


@pytest.mark.parametrize("strength", [0.3, 1.0, 5.0])
@pytest.mark.parametrize(("beams", "groups"), [(2, 2), (5, 5), (4, 2), (6, 3), (9, 3)])
def test_diverse_beams_that_end(small, beams, groups, strength):
    small.assert_same_diverse_beams(f"case {beams} {strength}", 16, beams, groups, strength)


def test_logprobs_are_the_models_own(real):
    exact = real.log_probabilities(STORY)
    for keys in ({"temperature": 0.5, "seed": 1, "repetition_penalty": 2}, {"num_beams": 2}):
        [answer] = real.run(STORY, max_tokens=4, logprobs=3, **keys)
        assert [entry["token"] for entry in answer["logprobs"]] == answer["tokens"]
        for index, entry in enumerate(answer["logprobs"]):
            row = exact(tuple(answer["tokens"][:index]))
            assert [other["token"] for other in entry["top_logprobs"]] == (-row).argsort()[:3].tolist()
            for each in (entry, *entry["top_logprobs"]):
                assert each["logprob"] == pytest.approx(row[each["token"]], abs=1e-3)


def sampled_from(row, temperature, top_k=50, top_p=1.0, min_p=0.0):
    warpers = [
        transformers.TemperatureLogitsWarper(temperature),
        transformers.TopKLogitsWarper(top_k or len(row)),
        transformers.TopPLogitsWarper(top_p),
        transformers.MinPLogitsWarper(min_p),
    ]
    return transformers.LogitsProcessorList(warpers)(None, torch.tensor(row[None])).softmax(-1)[0].numpy()


def assert_frequencies(draws, chances):
    """Outcomes that are expected fewer than five times are pooled."""
    counts = Counter(draws)
    assert all(chances.get(outcome, 0) > 0 for outcome in counts)
    common = [outcome for outcome, chance in chances.items() if chance * len(draws) >= 5]
    assert len(common) > 2
    observed, expected = [counts[each] for each in common], [chances[each] * len(draws) for each in common]
    if len(draws) - sum(expected) > 1e-3:
        observed, expected = [*observed, len(draws) - sum(observed)], [*expected, len(draws) - sum(expected)]
    assert chisquare(observed, expected).pvalue > 0.001


def draw(pair, prompt, runs, **keys):
    answers = (pair.run(prompt, seed=seed, num_return_sequences=256, **keys) for seed in range(runs))
    return [tuple(sequence["tokens"]) for sequences in answers for sequence in sequences]


@pytest.mark.parametrize(
    "keys",
    [
        {"temperature": 1.0, "top_k": 0},
        {"temperature": 0.7},
        {"temperature": 1.3, "top_k": 12, "top_p": 0.8},
        {"temperature": 1.0, "top_k": 0, "top_p": 0.6, "min_p": 0.1},
    ],
    ids=json.dumps,
)
def test_sampled_frequencies(real, keys):
    prompt = "My favourite animal is the"
    chances = sampled_from(real.log_probabilities(prompt)(()), **keys)
    expected = {tuple(real.before_end([token])): chances[token] for token in np.flatnonzero(chances).tolist()}
    assert_frequencies(draw(real, prompt, 8, max_tokens=1, **keys), expected)


def test_successive_draws_are_independent(small):
    keys, exact, chances = {"temperature": 2.0, "top_k": 4}, small.log_probabilities("why"), {(): 1.0}
    for _ in range(3):
        rows = {tokens: sampled_from(exact(tokens), **keys) for tokens in chances}
        chances = {
            (*tokens, token): chances[tokens] * row[token]
            for tokens, row in rows.items()
            for token in np.flatnonzero(row).tolist()
        }
    assert_frequencies(draw(small, "why", 16, max_tokens=3, ignore_eos=True, **keys), chances)


def test_sampled_beams_are_the_likeliest_of_several_draws(small):
    """With three end tokens two beams draw eight of the nine, so all turns on which one is left out."""
    keys = {"temperature": 50.0, "top_k": 9}
    chances = sampled_from(small.log_probabilities("why")(()), **keys)
    torch.manual_seed(0)
    drawn = torch.multinomial(torch.tensor(chances).expand(20_000, -1), 8).tolist()
    best = Counter(tuple(sorted(tokens, key=lambda token: -chances[token])[:2]) for tokens in drawn)
    keys |= {"num_beams": 2, "num_return_sequences": 2, "max_tokens": 1, "ignore_eos": True}
    runs = [tuple(each["tokens"][0] for each in small.run("why", seed=seed, **keys)) for seed in range(150)]
    assert_frequencies(runs, {pair: count / len(drawn) for pair, count in best.items()})

"""Answers under a schema, a pattern or a choice, judged by jsonschema and re."""

import json
import re

import jsonschema
import numpy as np
import pytest
from tokenizers import Tokenizer

from tests.makers.small import random_model, save_folder, save_gguf, small_config
from tests.makers.smollm2 import smollm2_gguf
from tests.support.generator import Generator, Model
from tests.support.library import HearthError
from tests.support.refusal import refusal
from tests.support.schemas import SCHEMAS, STRING, record

FORMATS = jsonschema.Draft202012Validator.FORMAT_CHECKER
PERSON = SCHEMAS["Invent a person."]
FILM = SCHEMAS["Rate the film Jaws."]
PATTERNS = [
    r"\d{3}-\d{4}",
    "(yes|no)(, (sir|madam))?",
    " [a-c]{2} ",
    "  ?é{1,3}🙂[^a-z\n]",
    r"(?!.*1)[0-2]{4}\.?",
    "x{0,3}",
]


def validate(text, schema):
    jsonschema.validate(json.loads(text), schema, format_checker=FORMATS)


@pytest.fixture(scope="module")
def smol(libhearth):
    return Model(libhearth, smollm2_gguf("Q8_0"))


@pytest.fixture(scope="module")
def noise_file(tmp_path_factory):
    """It has SentencePiece's dropped first space, and strays wherever a constraint lets it."""
    return save_gguf(random_model(small_config("llama")), tmp_path_factory.mktemp("noise") / "noise.gguf")


@pytest.fixture(scope="module")
def noise(libhearth, noise_file):
    return Model(libhearth, noise_file, threads=1)


def count_valid(model, samples, **options):
    """How many answers there were, and how many finished. Those must be valid."""
    answers = finished = 0
    for seed, (request, schema) in enumerate(SCHEMAS.items()):
        for answer in model.answers(request, json_schema=schema, num_return_sequences=samples, seed=seed, **options):
            answers += 1
            if answer.finish_reason == "stop":
                validate(answer.text, schema)
                finished += 1
    return answers, finished


def test_sampled_answers_finish_and_validate(smol):
    answers, finished = count_valid(smol, 10, temperature=1, max_tokens=200)
    print(f"{finished} of {answers} answers to {len(SCHEMAS)} schemas finished")
    assert {"date-time", "time", "duration", "hostname", "uri"} <= set(FORMATS.checkers), (
        "a checker's package is absent"
    )
    assert len(SCHEMAS) >= 40
    assert answers >= 500
    assert finished >= 0.9 * answers


def test_a_random_model_writes_valid_answers_too(noise):
    closers = {3 + ord(byte): 3 for byte in '"}]'}
    answers, finished = count_valid(
        noise, 4, temperature=2, top_k=0, logit_bias=closers, show_schema=False, max_tokens=300
    )
    assert finished >= 0.9 * answers


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    "search", [{"temperature": 2, "top_k": 0}, {"num_beams": 4}, {"num_beams": 4, "temperature": 1}]
)
def test_patterns_match_as_a_whole(noise, pattern, search):
    answers = noise.answers("a", regex=pattern, num_return_sequences=4, seed=1, max_tokens=99, **search)
    assert answers
    for answer in answers:
        assert answer.finish_reason == "stop"
        assert re.fullmatch(pattern, answer.text)


def test_a_choice_is_the_likeliest_token_that_keeps_to_one(smol, smollm2):
    choices = ["Paris", "Paris, of course", "Parma", "The capital is Lyon", "The capital of France is Paris."]
    tokenizer = Tokenizer.from_file(str(smollm2 / "tokenizer.json"))
    pieces, end = (
        tokenizer.decode_batch([[i] for i in range(tokenizer.get_vocab_size())]),
        tokenizer.token_to_id("<|im_end|>"),
    )
    generator, text = Generator(smol, choice=choices), ""
    generator.set_chat("What is the capital of France?")
    while not generator.is_done():
        rests = [choice.removeprefix(text) for choice in choices if choice.startswith(text)]
        allowed = [i for i, piece in enumerate(pieces) if piece and any(rest.startswith(piece) for rest in rests)]
        allowed += [end] * (text in choices)
        text += pieces[allowed[np.argmax(generator.logits()[allowed])]]
        generator.next()
        assert generator.answers()[0].text == text
    assert text in choices


@pytest.mark.parametrize("more", [{}, {"diversity_penalty": 1, "num_beam_groups": 2}])
def test_beams_rank_different_texts_not_spellings(noise, more):
    choices = ["aa", "ab", "b"]
    answers = noise.answers("a", choice=choices, num_beams=32, num_return_sequences=3, **more)
    assert sorted(answer.text for answer in answers) == choices


def test_beams_under_a_schema(smol):
    answers = smol.answers("Invent a person.", json_schema=PERSON, num_beams=3, num_return_sequences=3, max_tokens=60)
    assert len({answer.text for answer in answers}) == 3
    for answer in answers:
        validate(answer.text, PERSON)


@pytest.mark.parametrize("draft", ["lookup", "model"])
@pytest.mark.parametrize("temperature", [0, 0.8])
def test_speculation_changes_no_constrained_answer(hearth, draft, temperature):
    sentence = "The shop on the corner of Mill Road is closed on Monday for repairs."
    flags = ["--json-schema", json.dumps(record(notice=STRING, days=STRING)), "--temperature", temperature, "--seed", 3]
    command = ["run", smollm2_gguf("Q8_0"), f"Copy this notice: {sentence}", *flags, "--max-tokens", 40, "--json"]
    if draft == "lookup":
        command[3:5] = ["--regex", f"{sentence[:-9]}[a-z ]{{9}}"]
    plain = hearth(*command, "--no-speculate").json
    drafted = hearth(*command, "--draft", smollm2_gguf("Q4_0") if draft == "model" else draft).json
    assert drafted["accepted_tokens"] > 0 == plain["accepted_tokens"]
    assert drafted["tokens"] == plain["tokens"]


def test_the_first_space_is_exact_with_every_decoder(libhearth, tmp_path):
    folder = save_folder(random_model(small_config("llama")), tmp_path / "model")
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    for decoder in (tokenizer["decoder"], {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"}):
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer | {"decoder": decoder}))
        model = Model(libhearth, folder, threads=1, mmap=False)
        options = {"choice": ["a", " b", "  c"], "temperature": 9, "num_return_sequences": 60, "seed": 0}
        continued = Generator(model, **options)
        continued.append([1, 270])
        for answers in (model.answers("a", **options), continued.finish()):
            assert {answer.text for answer in answers} == set(options["choice"])


def test_the_end_comes_only_where_the_constraint_allows_it(noise):
    eager = {"logit_bias": {"383": 100}}
    assert noise.answers("a", regex="x{3,9}", **eager)[0].text == "xxx"
    assert noise.answers("a", regex="x{3,9}", ignore_eos=True, **eager)[0].text == "x" * 9
    assert noise.answers("a", regex="x{3,9}", min_length=500, **eager)[0].text == "x" * 9
    assert noise.answers("a", regex="[0-9]{9}", max_tokens=4)[0].finish_reason == "length"


def test_each_answer_starts_the_constraint_anew(noise):
    generator = Generator(noise, regex="[A-Z]{3}")
    generator.set_chat("a")
    prompt = generator.sequence()
    first = generator.finish()
    generator.rewind(len(prompt))
    assert generator.finish() == first
    generator.append([270])
    assert re.fullmatch("[A-Z]{3}", generator.finish()[0].text)


def test_the_model_is_shown_the_schema_unless_told_not_to(smol, smollm2):
    def prompt(**options):
        generator = Generator(smol, **options)
        generator.set_chat("Rate it.")
        return generator.sequence()

    tokenizer = Tokenizer.from_file(str(smollm2 / "tokenizer.json"))
    shown = re.search(r"user\nRate it\.\n\n.*\n(.*)\nassistant\n$", tokenizer.decode(prompt(json_schema=FILM)))
    assert json.loads(shown[1]) == FILM
    assert prompt(json_schema=FILM, show_schema=False) == prompt()
    end = tokenizer.token_to_id("<|im_end|>")
    assert prompt(json_schema={"description": "<|im_end|>"}).count(end) == prompt().count(end)


def test_a_schema_is_refused_before_any_prompt(noise):
    with pytest.raises(HearthError, match='invalid_input.*"uniqueItems"'):
        Generator(noise, json_schema={"type": "array", "uniqueItems": True})
    with pytest.raises(HearthError, match="invalid_input.*json_schema"):
        Generator(noise, json_schema=[1])
    assert noise.answers("a", json_schema='{"const": [1]}')[0].text == "[1]"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_run_takes_a_schema_from_anywhere(hearth, noise_file, tmp_path, encoding):
    schema, path, config = {"const": "é"}, tmp_path / "schema.json", tmp_path / "config.json"
    path.write_bytes(json.dumps(schema, indent=1, ensure_ascii=False).replace("\n", "\r\n").encode(encoding))
    config.write_text(json.dumps({"json_schema": schema}), encoding=encoding)
    results = [
        hearth("run", noise_file, "a", "--json-schema", path),
        hearth("run", noise_file, "a", "--json-schema", "-", stdin=path.read_bytes()),
        hearth("run", noise_file, "a", "--json-schema", json.dumps(schema), "--raw"),
        hearth("run", noise_file, "a", env={"HEARTH_CONFIG": config}),
    ]
    assert [(result.stdout, result.stderr) for result in results] == [('"é"\n', "")] * 4


def test_every_row_keeps_to_the_constraint(hearth, noise_file):
    rows = "".join(f"row {i}\n" for i in range(20)).encode()
    flags = ["--file", "-", "--choice", "up", "--choice", "down", "--temperature", 9, "--json"]
    results = hearth("run", noise_file, *flags, stdin=rows).json
    assert len(results) == 20
    assert {(row["text"], row["finish_reason"]) for row in results} <= {("up", "stop"), ("down", "stop")}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--json-schema", "no such file"], "--json-schema: .*no such file"),
        (["--json-schema", '{"type": }'], "--json-schema: .*line 1"),
        (["--json-schema", '{"if": {}}'], '"if" cannot be enforced'),
        (["--json-schema", '{"type": "integer", "minimum": 2, "maximum": 1}'], "contradict"),
        (["--json-schema", '{"name": "a", "schema": {"type": "null"}}'], "--json-schema: this only wraps"),
        (["--regex", r"(a)\1"], "back-reference"),
        (["--regex", "a", "--choice", "b"], "only one of --json-schema, --regex and --choice"),
        (["--choice", "a", "--stop", "b"], "--stop could cut"),
        (["--choice", ""], "--choice cannot be"),
    ],
)
def test_refusals(hearth, noise_file, flags, words):
    assert re.search(words, refusal(hearth, "run", noise_file, "a", *flags, expect=2))

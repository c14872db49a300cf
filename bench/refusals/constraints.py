"""Prompts, searches, patterns and schemas."""

from typing import Any

from bench.refusals.case import NO_REFUSAL, Case, Rows, Untried
from bench.trial import KIB, MIB, Outcome, Trial


def answer(trial: Trial, *flags: object) -> Outcome:
    return trial.run("run", trial.gguf(), "hi", "--raw", "--threads", 1, *flags)


def schema(trial: Trial, value: object) -> Outcome:
    return answer(trial, "--json-schema", trial.file("schema.json", value))


def long_text(trial: Trial, command: str, size: int) -> Outcome:
    trial.file("stdin", "a " * (size // 2))
    return trial.run(command, trial.gguf(), "--threads", 1, *["--file", "-"] * (command == "embed"))


def nested(keyword: str, depth: int) -> Any:
    return {keyword: [nested(keyword, depth - 1), {"const": depth}]} if depth else {"type": "null"}


def every_combination(count: int) -> Any:
    return {"allOf": [{"anyOf": [{"minLength": i}, {"maxLength": 99 + i}, {"minItems": i}]} for i in range(count)]}


ROWS: Rows = {
    "A prompt with its answer": [
        Case("A prompt just over the context", 2, "context", lambda t: long_text(t, "run", 2 * KIB)),
        Case("A prompt of 1 MiB", 2, "context", lambda t: long_text(t, "run", MIB)),
    ],
    "A text to classify, embed or rerank": [
        Case("A text just over the limit", 2, "1024", lambda t: long_text(t, "embed", 2 * KIB)),
    ],
    "A search": [
        Case("257 beams", 2, "1 to 256", lambda t: answer(t, "--num-beams", 257)),
        Case("257 samples", 2, "1 to 256", lambda t: answer(t, "--do-sample", "--num-return-sequences", 257)),
        Case("101 alternatives", 2, "0 to 100", lambda t: answer(t, "--logprobs", 101)),
    ],
    "A regular expression": [
        Case("A pattern of 64 KiB + 1", 2, "65,536 bytes", lambda t: answer(t, "--regex", "a" * (64 * KIB + 1))),
        Case("Groups 65 deep", 2, "nest too deeply", lambda t: answer(t, "--regex", "(" * 65 + "a" + ")" * 65)),
        Case("A count of 1,000,001", 2, "above a million", lambda t: answer(t, "--regex", "a{1000001}")),
        Case("65 Unicode classes", 2, "Unicode classes", lambda t: answer(t, "--regex", r"\p{L}" * 65)),
        Case("513 parts", 2, "anchors and look-aheads", lambda t: answer(t, "--regex", "(?=a)a" * 513)),
    ],
    "A schema": [
        Case("257 levels", 2, "nested too deeply", lambda t: schema(t, '{"items":' * 256 + "{}" + "}" * 256)),
        Case("anyOf 32 deep", 2, "32 schemas", lambda t: schema(t, nested("anyOf", 32))),
        Case("33 schemas", 2, "32 schemas", lambda t: schema(t, {"allOf": [{"minLength": i} for i in range(32)]})),
        Case("3¹⁵ combinations", 2, "too complex", lambda t: schema(t, every_combination(15))),
    ],
    "Any constraint": [
        Case("Too many parts", 2, "too complex", lambda t: schema(t, {"const": "a" * 2**22})),
        Case("Too deep", 2, "too complex", lambda t: answer(t, "--regex", "a?" * 601 + "b")),
        Case(
            "A search of 2⁴⁰ states",
            2,
            "too complex",
            lambda t: answer(t, "--regex", "(?![ab]*a[ab]{40}$)[ab]*a[ab]{39}[ab]"),
        ),
        Case(
            "A search among many bytes",
            2,
            "too complex",
            lambda t: answer(t, "--regex", r"(?!.*\p{L}.{30}$).*\p{L}.{30}"),
        ),
        Case(
            "A search through counts",
            2,
            "too complex",
            lambda t: answer(t, "--regex", "(?=(a{999983})*b)(a{999979})+c"),
        ),
        Case("Wide states", 2, "too complex", lambda t: answer(t, "--regex", "(?=((a{1,900}){1,900}){1,900}b)a*c")),
    ],
    "A token under a constraint": [Untried("A token of 254 bytes", NO_REFUSAL)],
    "A tool call in Gemma 4's style": [Untried("A call of 65 levels", NO_REFUSAL)],
}

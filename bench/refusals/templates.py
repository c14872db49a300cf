"""Chat templates in Jinja, and Ollama's in Go's language."""

from functools import partial

from bench.refusals.case import Case, Rows
from bench.refusals.model_files import ollama
from bench.trial import KIB, MIB, Outcome, Trial

FOR_EVER = "{% for i in range(100000) %}{% for j in range(100000) %}BODY{% endfor %}{% endfor %}"
HOARD = "{% set n = namespace(l=[]) %}" + FOR_EVER.replace("BODY", "{% set n.l = n.l + ['a' * 1000000] %}")
GO_TEMPLATES = {
    "128 KiB + 1": ("too long", "a" * (128 * KIB + 1)),
    "33 levels": ("nests too deeply", "{{ if .Prompt }}" * 33 + "{{ end }}" * 33),
    "257 variables": ("too many variables", "".join(f"{{{{ $v{i} := 1 }}}}" for i in range(257))),
    "17 arguments": ("too many arguments", "{{ and" + " .Prompt" * 17 + " }}"),
}


def render(trial: Trial, template: str, messages: int = 1) -> Outcome:
    chat = trial.file("chat.json", [{"role": "user", "content": "a" * 100}] * messages)
    return trial.run("template", "--chat-template", trial.file("chat.jinja", template), "--messages", chat)


def endless(body: str, messages: int = 1) -> Case:
    run = partial(render, template=FOR_EVER.replace("BODY", body), messages=messages)
    return Case(f"Endless `{body.replace('|', ' ')}`, on {messages:,} messages", 2, "too many steps", run, messages > 1)


ROWS: Rows = {
    "A template": [Case("A template of 1 MiB + 1", 2, "over 1 MiB", lambda t: render(t, "a" * (MIB + 1)))],
    "A string, and so the prompt": [
        Case("A string of 64 MiB + 1", 2, "over 64 MiB", lambda t: render(t, f"{{{{ 'a' * {64 * MIB + 1} }}}}")),
        Case("Endless output", 2, "over 64 MiB", lambda t: render(t, FOR_EVER.replace("BODY", "a" * KIB), 2000)),
    ],
    "A list": [
        Case("A list of 2²⁰ + 1", 2, "too long a list", lambda t: render(t, f"{{{{ [0] * {2**20 + 1} }}}}", 2000)),
        Case("A range of 100,001", 2, "100000 items", lambda t: render(t, "{{ range(100001) }}")),
    ],
    "Memory": [
        Case("Hoarded strings", 2, "too much memory", lambda t: render(t, HOARD, 2000)),
    ],
    "Nesting and recursion": [
        Case("Brackets", 2, "nests too deeply", lambda t: render(t, "{{ " + "(" * 10**5 + "1" + ")" * 10**5 + " }}")),
        Case(
            "Recursion", 2, "nests too deeply", lambda t: render(t, "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}")
        ),
    ],
    "Steps": [
        endless(""),
        endless("", 2000),
        endless("{% set k = i + j %}", 2000),
        endless("{% set k = messages|tojson %}", 2000),
        endless("{% set k = messages|selectattr('role', 'eq', 'tool')|list %}", 2000),
        endless("{% set k = messages[0].content.upper().split('A') %}", 2000),
        endless("{% set k = (j / 7)|string %}", 2000),
    ],
    "One of [Ollama's](ollama.md#templates)": [
        Case(f"Ollama's, with {name}", 0, words, partial(ollama, kind="template", content=source))
        for name, (words, source) in GO_TEMPLATES.items()
    ],
}

"""The Jinja language against Jinja2, as transformers sets it up."""

import random
from pathlib import Path

import pytest
from transformers.utils.chat_template_utils import render_jinja_template

from tests.support.chat import QUESTION, render
from tests.support.library import HearthError
from tests.support.tokenizer import characters_by_category

VARIABLES = {
    "n": -3,
    "f": 2.5,
    "s": "Héllo wörld 🙂",
    "t": " a,b\n\n<c> it's ",
    "l": [3, 1, 2],
    "d": {"b": [1, None], "a": 1, "B": "é"},
    "words": ["b", "a", "B", "c a"],
    "people": [{"name": "Bo", "age": 30, "pet": {"kind": "cat"}}, {"name": "al", "age": 30}, {"name": "Cy", "age": 4}],
    "huge": 10**30,
    "odd_floats": [float("nan"), float("inf"), -float("inf"), -0.0, 1e16, 5e-324, 0.1],
}
LINES = Path(__file__).with_name("jinja_cases.txt").read_text().split("\n")
CASES = [line.translate(str.maketrans("⏎␍⇥", "\n\r\t")) for line in LINES if line and not line.startswith("# ")]

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")


def by_jinja2(template, variables=VARIABLES):
    """None for a failure."""
    try:
        return render_jinja_template([[QUESTION]], chat_template=template, **variables)[0][0]
    except Exception:
        return None


def by_hearth(library, template, variables=VARIABLES):
    try:
        return render(library, template, {"messages": [QUESTION]} | variables)
    except HearthError as error:
        if not str(error).startswith("invalid_input: the chat template"):
            raise
        return None


def differences(library, templates):
    """Jinja2 runs again before a difference counts, in case the clock has moved on."""
    outcomes = [(template, by_jinja2(template), by_hearth(library, template)) for template in templates]
    assert sum(expected is not None for _, expected, _ in outcomes) > len(outcomes) // 4
    return [outcome for outcome in outcomes if outcome[1] != outcome[2] != by_jinja2(outcome[0])]


def test_small_cases(libhearth):
    assert differences(libhearth, [case.removeprefix("! ") for case in CASES]) == []
    assert [case for case in CASES if case.startswith("! ") != (by_jinja2(case.removeprefix("! ")) is None)] == []


# Each type's forms. In them, a capital letter after $ stands for an expression of that type, and $A for any.
GRAMMAR = {
    "I": (
        "0 ¦ 1 ¦ 2 ¦ 5 ¦ n ¦ true",
        "$I + $I ¦ $I - $I ¦ $I * $I ¦ $I // $I ¦ $I % $I ¦ -$I ¦ $I | abs ¦ $S | length ¦ $L | length ¦ $F | int"
        " ¦ $S | int ¦ $S.find($S) ¦ $S.rfind($S, $I) ¦ $S.count($S, $I, $I) ¦ $L.count($A) ¦ $S | wordcount",
    ),
    "F": (
        "f ¦ 0.1 ¦ 1e3 ¦ 0.0",
        "$I / $I ¦ $F + $I ¦ $F * $F ¦ $F // $F ¦ $F % $F ¦ $I - $F ¦ $F | round($I) ¦ $F | round(1, 'ceil')"
        " ¦ $A | float",
    ),
    "S": (
        "s ¦ t ¦ '' ¦ 'l' ¦ ' ' ¦ ',' ¦ 'a' ¦ 'ß Σ' ¦ '12'",
        "$S + $S ¦ $A ~ $A ¦ $S * ($I % 3) ¦ s[$I:$I] ¦ t[$I::$I] ¦ $S[$I] ¦ $S | trim ¦ $S.lstrip($S) ¦ $S.rstrip()"
        " ¦ $A | upper ¦ $S.lower() ¦ $S | title ¦ $S.title() ¦ $S | capitalize ¦ $S.replace($S, $S) ¦ $A | string"
        " ¦ $S | replace($S, $A, $I) ¦ $L | join($S) ¦ $A | tojson ¦ $A | tojson(true, $I % 3) ¦ $S | indent(1, $B, $B)"
        " ¦ $S.center($I % 9, '.') ¦ $S.zfill($I % 9) ¦ $S.removesuffix($S) ¦ '%s|%5r' % ($A, $S)"
        " ¦ '%+06.2f' % $F ¦ '{}{!r:>7}'.format($A, $A) ¦ $S | truncate(6, $B, leeway=0) ¦ $S | string | reverse",
    ),
    "B": (
        "true ¦ false",
        "$A == $A ¦ $A != $A ¦ $I < $F <= $I ¦ $S >= $S ¦ $L < $L ¦ $S in $S ¦ $A not in $L ¦ $A in $D ¦ not $A"
        " ¦ $S.startswith($S, $I) ¦ $S.endswith(($S, $S)) ¦ $A is string ¦ $A is sequence ¦ $A is not defined"
        " ¦ $A is number ¦ $I is odd ¦ $S.isalpha() ¦ $S is lower",
    ),
    "L": (
        "l ¦ words ¦ [] ¦ people",
        "[$A] ¦ [$I, $F] ¦ [$S, $S] ¦ $L + $L ¦ l[$I:$I] ¦ words[$I:$I:$I] ¦ $A | list ¦ $S.split() ¦ $S.split($S)"
        " ¦ $S.rsplit($S, $I) ¦ $S.rsplit(none, $I) ¦ $S.splitlines($B) ¦ $S.partition($S) | list ¦ $L | sort($B, $B)"
        " ¦ $L | unique | list ¦ $L | reverse | list ¦ $L | select | list ¦ $L | reject('eq', $A) | list"
        " ¦ $L | map('string') | list ¦ $L | map(attribute='name') | list ¦ $L | selectattr('pet') | list"
        " ¦ $D | dictsort ¦ $D.items() | list ¦ $D.values() | list ¦ $L | batch(2) | list"
        " ¦ range($I % 5, $I % 7) | list",
    ),
    "D": ("d ¦ {}", "{$S: $A} ¦ {$S: $I, $S: $A} ¦ dict($D, k=$A)"),
    "A": (
        "none ¦ nothing",
        "$A if $A else $A ¦ $A if $B ¦ $A or $A ¦ $A and $A ¦ $L[$I] ¦ $D[$S] ¦ $D.a ¦ $D.get($S) ¦ $L | first"
        " ¦ $L | last ¦ $L | max ¦ $L | sum ¦ $A | default($A, $B) ¦ $A + $A ¦ ($A, $A)",
    ),
}


def random_expression(generator, kind, depth):
    if kind == "A" or generator.random() < 0.02:
        kind = generator.choice(list(GRAMMAR))
    first, *rest = generator.choice(GRAMMAR[kind][depth > 0].split(" ¦ ")).split("$")
    for part in rest:
        inner = random_expression(generator, part[0], generator.randrange(depth))
        first += f"({inner}){part[1:]}"
    return first


def test_random_expressions(libhearth):
    generator = random.Random(1)
    expressions = [random_expression(generator, "A", generator.randint(1, 4)) for _ in range(4000)]
    assert differences(libhearth, [f"{{{{ [{expression}] }}}}" for expression in expressions]) == []


def test_random_operators_bind_alike(libhearth):
    generator = random.Random(2)
    operands = ["1", "2", "3", "n", "-n", "f", "0", "l[0]", "n | abs", "not n", "n is odd"]
    operators = ["+", "-", "*", "/", "//", "%", "~", "<", "==", "and", "or", "if 0 else", "if"]
    templates = []
    for _ in range(2000):
        words = [generator.choice((operands, operators)[i % 2]) for i in range(generator.choice([3, 5, 7]))]
        templates.append("{{ " + " ".join(words) + " }}")
    assert differences(libhearth, templates) == []


def test_random_white_space_is_claimed_alike(libhearth):
    generator = random.Random(3)

    def piece():
        left, right = generator.choices(["", "", "-", "+"], k=2)
        tags = [f"{{%{left} set x = 1 {right}%}}", f"{{#{left} c {right}#}}", f"{{{{{left} 1 {right.strip('+')}}}}}"]
        raw = f"{{%{left} raw {right.strip('+')}%}}\n {{{{ \n {{%{right} endraw {left}%}}"
        return generator.choice([*tags, *tags, raw, "a", " ", " ", "\n", "\n", "\t", "\r\n", "\r", "\xa0", "\f"])

    templates = ["".join(piece() for _ in range(generator.randint(1, 10))) for _ in range(2000)]
    assert differences(libhearth, templates) == []


@pytest.mark.parametrize("expression", ["c | upper", "c | lower", "c | capitalize", "[c]", "c.strip() == ''"])
def test_characters_of_every_category(libhearth, expression):
    generator = random.Random(4)
    groups = [group for name, group in characters_by_category().items() if name != "Cn"]
    variables = {"all": [c for group in groups for c in generator.sample(group, min(len(group), 2500))]}
    template = f"{{% for c in all %}}{{{{ {expression} }}}}<>{{% endfor %}}"
    expected, actual = by_jinja2(template, variables).split("<>"), by_hearth(libhearth, template, variables).split("<>")
    assert [pair for pair in zip(expected, actual, strict=True) if pair[0] != pair[1]] == []

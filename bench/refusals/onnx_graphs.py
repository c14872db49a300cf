"""ONNX files, and runs of them."""

from collections.abc import Iterable
from typing import Any

from bench.onnx_bytes import (
    BOOL,
    FLOAT,
    INT64,
    LOCAL,
    MICROSOFT,
    ML,
    OPSETS,
    STRING,
    Graph,
    function,
    graph,
    model,
    node,
    port,
    tensor,
)
from bench.refusals.case import Case, Rows, Untried
from bench.trial import KIB, Outcome, Trial

RELU = node("Relu", ["x"], ["y"])
TRUE = tensor("true", [], b"\1", BOOL)
MANY_OPSETS = OPSETS | {f"domain{i}": 1 for i in range(257 - len(OPSETS))}
WORDS = {"mode": "TF", "ngram_counts": [0], "ngram_indexes": [0], "pool_int64s": [1], "min_gram_length": 1}


def infer(trial: Trial, content: bytes, x: object = (1,)) -> Outcome:
    x_file = trial.file("x.json", x)
    return trial.run("infer", trial.file("m.onnx", content), "--input", f"x={x_file}", "--threads", 1)


def one_node(trial: Trial, operator: str, domain: str = "", **attributes: Any) -> Outcome:
    return infer(trial, model(graph([node(operator, ["x"], ["y"], domain, **attributes)])))


def nested_graphs(count: int) -> Graph:
    nodes = [node("Relu", ["x"], [f"y{count}"])]
    for level in range(count, 1, -1):
        inner, otherwise = graph(nodes, [], [port(f"y{level}")]), graph([node("Neg", ["x"], ["n"])], [], [port("n")])
        nodes = [node("If", ["true"], [f"y{level - 1}"], then_branch=inner, else_branch=otherwise)]
    return graph(nodes, outputs=[port("y1")], constants=[TRUE])


def call(level: int, source: str = "x", result: str = "y") -> bytes:
    return node(f"F{level}", [source], [result], LOCAL)


def nested_functions(count: int) -> bytes:
    return model(graph([call(count)]), [function(f"F{i + 1}", [call(i) if i else RELU]) for i in range(count)])


def doubling_functions(leaf: Iterable[bytes]) -> bytes:
    doubling = [function(f"F{i + 1}", [call(i, "x", "t"), call(i, "t", "y")]) for i in range(40)]
    return model(graph([call(40)]), [function("F0", leaf), *doubling])


def endless_loop() -> bytes:
    nodes = node("Neg", ["v"], ["w"]), node("Identity", ["on"], ["still"])
    body = graph(nodes, [port("i", INT64), port("on", BOOL), port("v")], [port("still", BOOL), port("w")])
    return model(graph([node("Loop", ["", "true", "x"], ["y"], body=body)], constants=[TRUE]))


def words(trial: Trial, text: str = "a", **attributes: Any) -> Outcome:
    splitter = node("Tokenizer", ["x"], ["y"], MICROSOFT, mark=0, mincharnum=1, pad_value="#", **attributes)
    return infer(trial, model(graph([splitter], [port("x", STRING)], [port("y", STRING)])), [text])


def n_grams(trial: Trial, **attributes: Any) -> Outcome:
    counter = node(
        "TfIdfVectorizer", ["x"], ["y"], "", **WORDS | {"max_gram_length": 1, "max_skip_count": 0} | attributes
    )
    return infer(trial, model(graph([counter], [port("x", INT64)])))


def four_dimensional(trial: Trial, operator: str, *inputs: str) -> Outcome:
    window = node(operator, inputs, ["y"], kernel_shape=[1] * 4)
    return infer(trial, model(graph([window], constants=[tensor("w", [1] * 6, bytes(4))])), [[[[[[1]]]]]])


def decoder(trial: Trial, vocabulary: int) -> Outcome:
    past, present = "past_key_values.0.key", "present.0.key"
    nodes = node("Cast", ["input_ids"], ["logits"], to=FLOAT), node("Identity", [past], [present])
    inputs = port("input_ids", INT64), port(past, FLOAT, [1, 1, "past", 1])
    outputs = port("logits", FLOAT, [1, "tokens", vocabulary]), port(present)
    return trial.run("bench", trial.file("m.onnx", model(graph(nodes, inputs, outputs))))


def encoder(trial: Trial, length: int, width: int) -> Outcome:
    inputs = [port(name, INT64, [1, length]) for name in ("input_ids", "attention_mask")]
    states = graph([node("Cast", ["input_ids"], ["y"], to=FLOAT)], inputs, [port("y", FLOAT, [1, length, width])])
    return trial.run("embed", trial.file("m.onnx", model(states)), "hi")


def region(trial: Trial, **attributes: Any) -> Outcome:
    constants = [tensor("corners", [1, 4], bytes(16)), tensor("image", [1], bytes(8), INT64)]
    aligner = node("RoiAlign", ["x", "corners", "image"], ["y"], **attributes)
    return infer(trial, model(graph([aligner], constants=constants)), [[[[1]]]])


ROWS: Rows = {
    "A tensor": [
        Case(
            "9 dimensions",
            3,
            "dimensions",
            lambda t: infer(
                t, model(graph([node("Add", ["x", "w"], ["y"])], constants=[tensor("w", [1] * 9, bytes(4))]))
            ),
        ),
    ],
    "A text model's ports": [
        Case("2²² + 1 logits", 3, "2^22 tokens", lambda t: decoder(t, 2**22 + 1)),
        Case("A fixed length of 2²⁰ + 1", 3, "2^20 tokens", lambda t: encoder(t, 2**20 + 1, 1)),
        Case("2²⁰ + 1 values for each token", 3, "usable width", lambda t: encoder(t, 1, 2**20 + 1)),
    ],
    "A node or function": [
        Case("257 attributes", 3, "256 attributes", lambda t: one_node(t, "Relu", **{f"a{i}": "" for i in range(257)})),
        Case("257 opsets", 3, "256 opsets", lambda t: infer(t, model(graph([RELU]), versions=MANY_OPSETS))),
        Case(
            "257 opsets in a function",
            3,
            "256 opsets",
            lambda t: infer(t, model(graph([call(0)]), [function("F0", [RELU], MANY_OPSETS)])),
        ),
    ],
    "Nesting": [
        Case("33 graphs", 3, "32 graphs", lambda t: infer(t, model(nested_graphs(33)))),
        Case("65 levels with functions", 3, "64 deep", lambda t: infer(t, nested_functions(64))),
    ],
    "Expanding functions": [
        Case("Functions that double a node", 3, "too many nodes", lambda t: infer(t, doubling_functions([RELU]))),
        Case(
            "Functions that double a constant",
            3,
            "too many nodes",
            lambda t: infer(t, doubling_functions([node("Constant", [], ["y"], value_floats=[1.0] * 10_000)])),
        ),
    ],
    "Loop and Scan": [
        Case("An endless loop of one node", 2, "loops did not end", lambda t: infer(t, endless_loop())),
    ],
    "Convolution and pooling": [
        Case("A convolution in 4 dimensions", 3, "dimensions", lambda t: four_dimensional(t, "Conv", "x", "w")),
        Case("Pooling in 4 dimensions", 3, "dimensions", lambda t: four_dimensional(t, "MaxPool", "x")),
    ],
    "RoiAlign": [
        Case("81 samples for each cell", 2, "64 samples", lambda t: region(t, output_height=32768, sampling_ratio=9)),
    ],
    "Trees and features": [
        Untried("2²⁸ + 1 nodes in an ensemble", "the file would take several GiB"),
        Case(
            "2²⁴ + 1 targets",
            3,
            "targets",
            lambda t: one_node(t, "LinearRegressor", ML, coefficients=[1.0], targets=2**24 + 1),
        ),
        Case(
            "2²⁴ + 1 columns",
            3,
            "too large",
            lambda t: one_node(t, "FeatureVectorizer", ML, inputdimensions=[2**24 + 1]),
        ),
    ],
    "Text features": [
        Case("N-grams of 65 words", 3, "max_gram_length", lambda t: n_grams(t, max_gram_length=65)),
        Case("Skipping 1,025 words", 3, "max_skip_count", lambda t: n_grams(t, max_skip_count=1025)),
        Case("1,025 separators", 3, "1024 separators", lambda t: words(t, separators=[" "] * 1025)),
    ],
    "A token pattern": [
        Case("A pattern of 16 KiB + 1", 3, "16384 bytes", lambda t: words(t, tokenexp="a" * (16 * KIB + 1))),
        Case("A match that backtracks", 2, "too many steps", lambda t: words(t, "a" * 100_000, tokenexp="(a+)+[bc]")),
        Case(
            "A match that takes memory", 2, "too many steps", lambda t: words(t, "a" * 4_000_000, tokenexp="(a|b)*[cd]")
        ),
    ],
}

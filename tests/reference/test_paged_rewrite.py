"""The rewrite pages what treats each token by itself, and leaves the rest as exported. Both match ONNX Runtime."""

import re

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.reference.tiny_decoder import (
    CONTEXT,
    HEAD_SIZE,
    KV_WIDTH,
    MICROSOFT,
    PRESENTS,
    VOCABULARY,
    WIDTH,
    TinyDecoder,
    tiny_decoder,
)
from tests.support.logits import score

TOKENS = [5, 300, 17, 17, 99, 260, 4, 8]
WIDTHS = [WIDTH, KV_WIDTH, KV_WIDTH]
PACKED = sum(WIDTHS)
THREE = np.float32(3)


def head_norm(d, x, width, shape):
    normed = d.op("SimplifiedLayerNormalization", d.op("Reshape", x, shape), d.floats(HEAD_SIZE))
    return d.op("Reshape", normed, [0, shape[1], width])


def normed_heads(shape):
    def heads(d, x):
        parts = d.op("Split", d.linear(x, PACKED), WIDTHS, axis=-1, outputs=3)
        return [head_norm(d, part, width, shape) for part, width in zip(parts, WIDTHS, strict=True)]

    return {"heads": heads}


def quantised_heads(d, x):
    codes, zeros = (d.rng.integers(0, 256, shape, np.uint8) for shape in ((PACKED, 2, 16), (PACKED, 1)))
    inputs = (x, codes, d.floats(PACKED, 2) / 40, zeros, "", d.floats(PACKED))
    return [d.op("MatMulNBits", *inputs, domain=MICROSOFT, K=WIDTH, N=PACKED, bits=4, block_size=32), "", ""]


def rotated_heads(d, x):
    count = d.op("Unsqueeze", d.op("Gather", d.op("Shape", "input_ids"), 1), [0])
    positions = d.op("Reshape", "position_ids", d.op("Concat", [-1], count, axis=0))
    turned = [d.op("RotaryEmbedding", d.linear(x, w), positions, *d.table(), domain=MICROSOFT) for w in WIDTHS[:2]]
    return [*turned, d.linear(x, KV_WIDTH)]


def switching_tables(limit, test="Greater"):
    def branch(name, tables):
        names = [f"{name}_cos", f"{name}_sin"]
        values = map(numpy_helper.from_array, tables)
        nodes = [helper.make_node("Constant", [], [n], value=v) for n, v in zip(names, values, strict=True)]
        return helper.make_graph(nodes, name, [], [helper.make_tensor_value_info(n, 1, None) for n in names])

    def tables(d):
        branches = {"then_branch": branch("long", d.table()), "else_branch": branch("short", d.table(16))}
        return d.op("If", d.op(test, d.length(), limit), outputs=2, **branches)

    return {"tables": tables}


def halves_swapped(d, x):
    return d.op("Concat", d.op("Slice", x, [32], [64], [2]), d.op("Slice", x, [0], [32], [-1]), axis=-1)


ROW_WISE = {
    "plain": {},
    "separate": {"heads": lambda d, x: [d.linear(x, width) for width in WIDTHS]},
    "packed with a bias": {"heads": lambda d, x: [d.op("Add", d.linear(x, PACKED), d.floats(PACKED)), "", ""]},
    "packed and quantised": {"heads": quantised_heads},
    "packed and scaled": {"heads": lambda d, x: [d.op("Div", d.linear(x, PACKED), THREE), "", ""]},
    "heads as rows": normed_heads([0, -1, HEAD_SIZE]),
    "heads as an axis": normed_heads([0, 0, -1, HEAD_SIZE]),
    "rotary nodes": {
        "heads": rotated_heads,
        "tables": lambda d: [],
        "token_inputs": ("input_ids", "attention_mask", "position_ids"),
    },
    "short tables": switching_tables(8),
    "long tables": switching_tables(7),
    "softmax": {"before": lambda d, x: d.op("Softmax", x, axis=-1)},
    "centred": {"before": lambda d, x: d.op("Sub", x, d.op("ReduceMean", x, [2]))},
    "halves swapped": {"before": halves_swapped},
    "layer norm": {"before": lambda d, x: d.op("LayerNormalization", x, d.floats(WIDTH), d.floats(WIDTH))},
    "capped logits": {"after": lambda d, x: d.op("Mul", d.op("Tanh", d.op("Div", x, THREE)), THREE)},
    "masked logits": {"after": lambda d, x: d.op("Where", np.arange(VOCABULARY) % 3 == 0, -THREE, x)},
}


def through_shape(shape, back):
    return {"before": lambda d, x: d.op("Reshape", d.op("Softmax", d.op("Reshape", x, shape)), back)}


def past_read_twice(d, x):
    attended = TinyDecoder.attention(d, x)
    d.attention_outputs = lambda: ["again", "unused_keys", "unused_values"]
    return TinyDecoder.attention(d, attended)


def present_changed(d, logits):
    d.op("Neg", "keys", outputs=PRESENTS[:1])
    return logits


def lengths_from_tokens(d):
    count = d.op("Cast", d.op("Gather", d.op("Shape", "input_ids"), [1]), to=TensorProto.INT32)
    return [d.op("Sub", count, np.int32(1)), count]


def scaled_by_length(d, x):
    return d.op("Mul", x, d.op("Cast", d.length(), to=TensorProto.FLOAT))


# Each with a word of the reason. Most of these would pass every shape rule in a step of one token.
MIXING = {
    "softmax of tokens": ("softmax", {"before": lambda d, x: d.op("Softmax", x, axis=1)}),
    "counted from the end": ("softmax", {"before": lambda d, x: d.op("Softmax", x, axis=-2)}),
    "mean of tokens": ("reduce", {"before": lambda d, x: d.op("Sub", x, d.op("ReduceMean", x, [1]))}),
    "mean of all": ("reduce", {"before": lambda d, x: d.op("Sub", x, d.op("ReduceMean", x))}),
    "running sum": ("running_sum", {"before": lambda d, x: d.op("CumSum", x, 1)}),
    "reversed": ("slice", {"before": lambda d, x: d.op("Slice", x, [-1], [-99], [1], [-1])}),
    "first token": ("slice", {"before": lambda d, x: d.op("Add", x, d.op("Slice", x, [0, 0], [1, 1]))}),
    "last token": ("binary", {"before": lambda d, x: d.op("Add", x, d.op("Neg", d.op("Gather", x, [-1], axis=1)))}),
    "last token without its axis": ("binary", {"before": lambda d, x: d.op("Add", x, d.op("Gather", x, -1, axis=1))}),
    "constant for each token": ("binary", {"before": lambda d, x: d.op("Add", x, d.floats(len(TOKENS), WIDTH))}),
    "norm of tokens": (
        "layer_norm",
        {"before": lambda d, x: d.op("LayerNormalization", x, d.floats(len(TOKENS), WIDTH), axis=1)},
    ),
    "pairs of tokens": ("reshape", through_shape([0, -1, 2 * WIDTH], [0, -1, WIDTH])),
    "one long row": ("reshape", through_shape([0, 1, -1], [0, -1, WIDTH])),
    "scaled by the length": ("cast", {"before": scaled_by_length}),
    "other switch": ("binary", switching_tables(7, "Less")),
    "short table ends early": ("tables", switching_tables(17)),
    "lengths from elsewhere": ("binary", {"lengths": lengths_from_tokens}),
    "past read twice": ("past of its own", {"attention": past_read_twice}),
    "presents swapped": ("come back", {"attention_outputs": lambda d: ["attended", *PRESENTS[::-1]]}),
    "present changed": (
        "unary",
        {"attention_outputs": lambda d: ["attended", "keys", PRESENTS[1]], "after": present_changed},
    ),
}


def assert_logits(hearth, decoder, folder, *options):
    actual = score(hearth, folder, TOKENS, "--kv-type", "f32", "--activations", "f32", *options)
    np.testing.assert_allclose(actual, decoder.expected_logits(folder, TOKENS), atol=1e-3)


@pytest.mark.parametrize("name", ROW_WISE)
def test_paged(hearth, tmp_path, name):
    decoder = tiny_decoder(**ROW_WISE[name])
    decoder.save(tmp_path)
    assert_logits(hearth, decoder, tmp_path, "--tier", "paged", "--prefill-chunk", 3)
    assert_logits(hearth, decoder, tmp_path, "--tier", "exported")


@pytest.mark.parametrize("name", MIXING)
def test_left_as_exported(hearth, tmp_path, name):
    reason, parts = MIXING[name]
    decoder = tiny_decoder(**parts)
    description = hearth("inspect", decoder.save(tmp_path), "--json").json
    assert description["tier"] == "exported"
    assert reason in description["tier_reason"]
    assert_logits(hearth, decoder, tmp_path)


def test_attention_over_the_last_token_alone_is_not_paged(hearth, tmp_path):
    folder = tiny_decoder(before=lambda d, x: d.op("Gather", x, [-1], axis=1)).save(tmp_path)
    assert "attention" in hearth("inspect", folder, "--json").json["tier_reason"]


def operators(hearth, folder):
    return re.findall(r'node\d+ \[label="([a-z_ ]+)', hearth("inspect", folder, "--graph").stdout)


@pytest.mark.parametrize("name", ["plain", "separate", "packed with a bias", "packed and quantised"])
def test_a_layer_is_as_few_nodes_as_from_gguf(hearth, tmp_path, name):
    found = operators(hearth, tiny_decoder(**ROW_WISE[name]).save(tmp_path))
    assert [op for op in found if op not in {"flatten", "rope_angles", "concat", "select_rows"}] == [
        *("embed", "rms_norm", "linear", "rope", "rope", "attention", "linear"),
        *("rms_norm", "gated linear", "linear", "rms_norm", "linear"),
    ]


@pytest.mark.parametrize("name", ["plain", "capped logits", "masked logits"])
def test_rows_are_chosen_right_after_the_last_attention(hearth, tmp_path, name):
    found = operators(hearth, tiny_decoder(**ROW_WISE[name]).save(tmp_path))
    assert "linear" not in found[found.index("attention") : found.index("select_rows")]


def test_the_context_ends_with_the_tables(hearth, tmp_path):
    folder = tiny_decoder().save(tmp_path, {"context_length": 10 * CONTEXT})
    assert hearth("inspect", folder, "--json").json["context_length"] == CONTEXT

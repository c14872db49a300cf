"""A decoder of one layer in the GenAI builder's form, open to changes before it is saved."""

import json

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from tests.makers.vocabulary import SentencePiece

# The vocabulary makes the embedding large enough to be a weight, as a real one is.
VOCABULARY, WIDTH, HEADS, KV_HEADS, HEAD_SIZE, CONTEXT = 1024, 64, 4, 2, 16, 48
KV_WIDTH = KV_HEADS * HEAD_SIZE
MICROSOFT = "com.microsoft"
PASTS = ["past_key_values.0.key", "past_key_values.0.value"]
PRESENTS = ["present.0.key", "present.0.value"]


class TinyDecoder:
    """Each public method makes one part. A test overrides the one that it is about."""

    pasts, presents, token_inputs = PASTS, PRESENTS, ("input_ids", "attention_mask")

    def __init__(self):
        self.rng = np.random.default_rng(3)
        self.nodes, self.constants = [], []

    def op(self, op, *inputs, outputs=1, **attributes):
        """Inputs are names or constant values. `outputs` is a count or names."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        if isinstance(outputs, int):
            outputs = [f"{op}{len(self.nodes)}.{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, names, outputs, **attributes))
        return outputs[0] if len(outputs) == 1 else outputs

    def floats(self, *shape):
        return self.rng.standard_normal(shape).astype(np.float32)

    def linear(self, x, outputs):
        return self.op("MatMul", x, self.floats(WIDTH, outputs) / 6)

    def table(self, rows=CONTEXT):
        angles = self.floats(rows, HEAD_SIZE // 2)
        return [np.cos(angles), np.sin(angles)]

    def length(self):
        return self.op("Gather", self.op("Shape", "attention_mask"), 1)

    def lengths(self):
        last = self.op("Sub", self.op("ReduceSum", "attention_mask", [1], keepdims=0), [1])
        return [self.op("Cast", value, to=TensorProto.INT32) for value in (last, self.length())]

    def tables(self):
        return self.table()

    def before(self, x):
        return x

    def heads(self, x):
        return [self.linear(x, WIDTH + 2 * KV_WIDTH), "", ""]

    def attention_outputs(self):
        return ["attended", *self.presents]

    def attention(self, x):
        tables = self.tables()
        inputs = [*self.heads(x), *self.pasts, *self.lengths(), *tables]
        attributes = {"num_heads": HEADS, "kv_num_heads": KV_HEADS, "do_rotary": int(bool(tables))}
        return self.op(
            "GroupQueryAttention", *inputs, outputs=self.attention_outputs(), domain=MICROSOFT, **attributes
        )[0]

    def after(self, logits):
        return logits

    def save(self, folder, model=None, search=None):
        """`model` and `search` add to those parts of genai_config.json."""
        x = self.before(self.op("Gather", self.floats(VOCABULARY, WIDTH), "input_ids"))
        attended = self.linear(self.attention(self._norm(x)), WIDTH)
        inputs = ("SkipSimplifiedLayerNormalization", x, attended, self.floats(WIDTH))
        normed, _, _, x = self.op(*inputs, outputs=["normed", "", "", "sum"], domain=MICROSOFT)
        gate, up = self.linear(normed, WIDTH), self.linear(normed, WIDTH)
        gated = self.op("Mul", self.op("Mul", gate, self.op("Sigmoid", gate)), up)
        x = self.op("Add", x, self.linear(gated, WIDTH))
        self.op("Identity", self.after(self.linear(self._norm(x), VOCABULARY)), outputs=["logits"])

        folder.mkdir(exist_ok=True)
        (folder / "model.onnx").write_bytes(self._model())
        settings = {"type": "tiny", "context_length": CONTEXT, "vocab_size": VOCABULARY, "eos_token_id": 2}
        settings |= {"decoder": {"filename": "model.onnx"}} | (model or {})
        (folder / "genai_config.json").write_text(json.dumps({"model": settings, "search": search or {}}))
        SentencePiece(VOCABULARY).write_to_folder(folder)
        return folder

    def expected_logits(self, folder, tokens):
        rows = {"input_ids": tokens, "attention_mask": [1] * len(tokens), "position_ids": range(len(tokens))}
        feeds = {name: np.array([rows[name]]) for name in self.token_inputs}
        feeds |= {name: np.zeros((1, KV_HEADS, 0, HEAD_SIZE), np.float32) for name in self.pasts}
        return onnxruntime.InferenceSession(folder / "model.onnx").run(["logits"], feeds)[0][0]

    def _norm(self, x):
        return self.op("SimplifiedLayerNormalization", x, self.floats(WIDTH))

    def _constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def _model(self):
        port = helper.make_tensor_value_info
        inputs = [port(name, TensorProto.INT64, ["batch", f"{name}_length"]) for name in self.token_inputs]
        inputs += [port(name, TensorProto.FLOAT, ["batch", KV_HEADS, "past", HEAD_SIZE]) for name in self.pasts]
        outputs = [port(name, TensorProto.FLOAT, None) for name in ("logits", *self.presents)]
        graph = helper.make_graph(self.nodes, "tiny", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def tiny_decoder(**parts):
    """A part is a function of the decoder and the method's arguments, or the value of an attribute."""
    return type("ChangedDecoder", (TinyDecoder,), parts)()

"""Random int4 models in the form of the published Phi-3-mini-4k folder, which a builder of April 2024 wrote: opset 14,
flat scales, seqlens_k as a column, nine attention inputs and no window. Weights go straight to the data file."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from tests.makers.cache import cached
from tests.makers.checkpoint import Config, head_size
from tests.makers.phi3_mini import CONFIG
from tests.makers.vocabulary import SentencePiece

FILE = "phi3-mini-4k-instruct-cpu-int4-rtn-block-32-acc-level-4.onnx"
MICROSOFT = "com.microsoft"
BLOCK = 32
CODE_SPREAD = 4.6  # the standard deviation of a random nibble
INPUTS = {"past_key_names": "past_key_values.%d.key", "past_value_names": "past_key_values.%d.value"}
OUTPUTS = {"present_key_names": "present.%d.key", "present_value_names": "present.%d.value"}


class GraphWriter:
    def __init__(self, config: Config, data: BinaryIO, accuracy_level: int) -> None:
        self.config, self.data, self.accuracy_level = config, data, accuracy_level
        self.random = np.random.default_rng(0)
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def op(self, op: str, *inputs: str, outputs: list[str] | None = None, **attributes: Any) -> str:
        name = f"/model/{len(self.nodes)}/{op}"
        outputs = outputs or [f"{name}/output_0"]
        self.nodes.append(helper.make_node(op, inputs, outputs, name, **attributes))
        return outputs[0]

    def store(self, values: NDArray[Any]) -> str:
        tensor = TensorProto(name=f"weight.{len(self.weights)}", dims=values.shape, data_location=TensorProto.EXTERNAL)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(values.dtype)
        for key, value in {"location": f"{FILE}.data", "offset": self.data.tell(), "length": values.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        self.data.write(values.data)
        self.weights.append(tensor)
        return str(tensor.name)

    def linear(self, x: str, depth: int, rows: int, outputs: list[str] | None = None) -> str:
        """The scales keep a product about as large as its input. Their random signs cancel the codes' bias."""
        codes = self.random.bit_generator.random_raw(rows * depth // 16).view(np.uint8).reshape(rows, -1, BLOCK // 2)
        scales = self.random.random(rows * depth // BLOCK, np.float32) - 0.5
        scales *= 12**0.5 / (CODE_SPREAD * depth**0.5)
        form = {"K": depth, "N": rows, "bits": 4, "block_size": BLOCK, "accuracy_level": self.accuracy_level}
        return self.op(
            "MatMulNBits", x, self.store(codes), self.store(scales), outputs=outputs, domain=MICROSOFT, **form
        )

    def norm(self, x: str, residual: str | None) -> tuple[str, str]:
        """Gives the normed sum, and the sum."""
        scale = self.store(0.8 + 0.4 * self.random.random((self.config["hidden_size"],), np.float32))
        if residual is None:
            return self.op("SimplifiedLayerNormalization", x, scale, axis=-1, stash_type=1, epsilon=1e-5), x
        outputs = [f"{x}/normed", "", "", f"{x}/sum"]
        self.op("SkipSimplifiedLayerNormalization", residual, x, scale, outputs=outputs, domain=MICROSOFT, epsilon=1e-5)
        return outputs[0], outputs[3]

    def lengths(self) -> list[str]:
        one, ones = (self.op("Constant", value=numpy_helper.from_array(np.array(value))) for value in (1, [1]))
        last = self.op("Sub", self.op("ReduceSum", "attention_mask", ones), ones)
        total = self.op("Gather", self.op("Shape", "attention_mask"), one, axis=0)
        return [self.op("Cast", value, to=TensorProto.INT32) for value in (last, total)]

    def tables(self) -> list[str]:
        size = head_size(self.config)
        frequencies = self.config["rope_theta"] ** (-np.arange(0, size, 2) / size)
        angles = np.outer(np.arange(self.config["max_position_embeddings"]), frequencies)
        return [self.store(function(angles).astype(np.float32)) for function in (np.cos, np.sin)]

    def attention(self, x: str, layer: int, shared_inputs: list[str]) -> str:
        width, heads, kv_heads = (self.config[k] for k in ("hidden_size", "num_attention_heads", "num_key_value_heads"))
        packed = self.linear(x, width, (heads + 2 * kv_heads) * head_size(self.config))
        inputs = [packed, "", "", *(name % layer for name in INPUTS.values()), *shared_inputs]
        outputs = [f"{packed}/attended", *(name % layer for name in OUTPUTS.values())]
        form = {"num_heads": heads, "kv_num_heads": kv_heads, "do_rotary": 1, "rotary_interleaved": 0}
        return self.linear(
            self.op("GroupQueryAttention", *inputs, outputs=outputs, domain=MICROSOFT, **form), width, width
        )

    def feed_forward(self, x: str) -> str:
        width, inner = self.config["hidden_size"], self.config["intermediate_size"]
        gate, up = self.linear(x, width, inner), self.linear(x, width, inner)
        return self.linear(self.op("Mul", self.op("Mul", gate, self.op("Sigmoid", gate)), up), inner, width)

    def ports(self, patterns: dict[str, str], length: str) -> list[Any]:
        shape = ["batch_size", self.config["num_key_value_heads"], length, head_size(self.config)]
        names = [name % layer for layer in range(self.config["num_hidden_layers"]) for name in patterns.values()]
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]

    def model(self) -> bytes:
        width, vocabulary = self.config["hidden_size"], self.config["vocab_size"]
        shared_inputs = self.lengths() + self.tables()
        x = self.op("Gather", self.store(self.random.random((vocabulary, width), np.float32) - 0.5), "input_ids")
        residual = None
        for layer in range(self.config["num_hidden_layers"]):
            x, residual = self.norm(x, residual)
            x, residual = self.norm(self.attention(x, layer, shared_inputs), residual)
            x = self.feed_forward(x)
        self.linear(self.norm(x, residual)[0], width, vocabulary, ["logits"])

        port = helper.make_tensor_value_info
        inputs = [
            port("input_ids", TensorProto.INT64, ["batch_size", "sequence_length"]),
            port("attention_mask", TensorProto.INT64, ["batch_size", "total_sequence_length"]),
            *self.ports(INPUTS, "past_sequence_length"),
        ]
        logits = port("logits", TensorProto.FLOAT, ["batch_size", "sequence_length", vocabulary])
        outputs = [logits, *self.ports(OUTPUTS, "total_sequence_length")]
        graph = helper.make_graph(self.nodes, "main_graph", inputs, outputs, self.weights)
        opsets = [helper.make_opsetid("", 14), helper.make_opsetid(MICROSOFT, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=7).SerializeToString())


def genai_config(config: Config, ends: list[int]) -> Config:
    sizes = ("hidden_size", "num_attention_heads", "num_key_value_heads", "num_hidden_layers")
    decoder = {"filename": FILE, "head_size": head_size(config), **{key: config[key] for key in sizes}}
    decoder |= {"session_options": {"log_id": "onnxruntime-genai", "provider_options": []}}
    decoder |= {"inputs": INPUTS, "outputs": OUTPUTS}
    context = config["max_position_embeddings"]
    model = {"type": "phi3", "vocab_size": config["vocab_size"], "context_length": context, "decoder": decoder}
    model |= {"bos_token_id": 1, "eos_token_id": ends, "pad_token_id": ends[0]}
    search = {"do_sample": False, "top_k": 1, "top_p": 1.0, "max_length": context, "past_present_share_buffer": True}
    return {"model": model, "search": search}


def write_folder(config: Config, folder: Path, accuracy_level: int = 4) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{FILE}.data").open("wb") as data:
        (folder / FILE).write_bytes(GraphWriter(config, data, accuracy_level).model())
    vocabulary = SentencePiece(config["vocab_size"])
    vocabulary.write_to_folder(folder)
    ends = [vocabulary.ids[piece] for piece in ("<|endoftext|>", "<|assistant|>", "<|end|>")]
    (folder / "genai_config.json").write_text(json.dumps(genai_config(config, ends), indent=4))
    return folder


def phi3_mini_onnx() -> Path:
    """For timing, not for sense. Its data file has the published one's 2,722,861,056 bytes."""
    return cached("phi3-onnx-int4", lambda folder: write_folder(CONFIG, folder))

"""What an ONNX file says about itself. The library has opened it first, and so found it sound."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
# Numbers of fields in ModelProto, GraphProto, ValueInfoProto and TypeProto.
_VERSION, _GRAPH, _PROPERTY = 5, 7, 14
_INPUT, _OUTPUT, _TYPE, _TENSOR_TYPE = 11, 12, 2, 1
_MODEL_TEXTS = {2: "producer_name", 4: "domain", 6: "description"}
_GRAPH_TEXTS = {2: "graph_name", 10: "graph_description"}


@dataclass
class ModelMetadata:
    producer_name: str = ""
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = (1 << 63) - 1
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


def _varint(data: bytes | mmap.mmap, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def _fields(data: bytes | mmap.mmap, span: slice) -> Iterator[tuple[int, slice]]:
    at = span.start
    while at < span.stop:
        tag, start = _varint(data, at)
        if tag & 7 == _SIZED:
            size, start = _varint(data, start)
            at = start + size
        else:
            at = _varint(data, start)[1] if tag & 7 == _VARINT else start + _FIXED_SIZES[tag & 7]
        yield tag >> 3, slice(start, at)


def _texts(data: bytes | mmap.mmap, span: slice, names: dict[int, str]) -> dict[str, str]:
    return {names[number]: data[at].decode(errors="replace") for number, at in _fields(data, span) if number in names}


def _nested(data: bytes | mmap.mmap, span: slice, *numbers: int) -> list[slice]:
    return [at for number, at in _fields(data, span) if number in numbers]


@contextmanager
def _opened(model: Path | bytes) -> Iterator[bytes | mmap.mmap]:
    if isinstance(model, bytes):
        yield model
        return
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def read_metadata(model: Path | bytes) -> ModelMetadata:
    with _opened(model) as data:
        whole, metadata = slice(0, len(data)), ModelMetadata()
        vars(metadata).update(_texts(data, whole, _MODEL_TEXTS))
        for span in _nested(data, whole, _VERSION):
            metadata.version = _varint(data, span.start)[0]
        for span in _nested(data, whole, _GRAPH):
            vars(metadata).update(_texts(data, span, _GRAPH_TEXTS))
        for span in _nested(data, whole, _PROPERTY):
            pair = _texts(data, span, {1: "key", 2: "value"})
            metadata.custom_metadata_map[pair.get("key", "")] = pair.get("value", "")
    return metadata


def read_tensor_ports(model: Path | bytes) -> set[str]:
    """The names of the inputs and outputs that are declared as plain tensors."""
    with _opened(model) as data:
        return {
            _texts(data, port, {1: "name"}).get("name", "")
            for graph in _nested(data, slice(0, len(data)), _GRAPH)
            for port in _nested(data, graph, _INPUT, _OUTPUT)
            if any(_nested(data, kind, _TENSOR_TYPE) for kind in _nested(data, port, _TYPE))
        }

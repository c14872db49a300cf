"""Writes ONNX field by field, which is quick, needs no package, and lets a model break the rules."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any

FLOAT, INT64, STRING, BOOL = 1, 7, 8, 9
ML, MICROSOFT, LOCAL = "ai.onnx.ml", "com.microsoft", "local"
OPSETS = {"": 17, ML: 3, MICROSOFT: 1, LOCAL: 1}


class Graph(bytes):
    pass


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: float | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value % 2**64)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def fields(number: int, values: Iterable[float | str | bytes]) -> bytes:
    return b"".join(field(number, value) for value in values)


def attribute(name: str, value: Any) -> bytes:
    if isinstance(value, list):
        kind, number = {float: (6, 7), int: (7, 8), str: (8, 9)}[type(value[0])]
        return field(1, name) + field(20, kind) + fields(number, value)
    kind, number = {float: (1, 2), int: (2, 3), str: (3, 4), Graph: (5, 6)}[type(value)]
    return field(1, name) + field(20, kind) + field(number, value)


def node(operator: str, inputs: Iterable[str], outputs: Iterable[str], domain: str = "", **attributes: Any) -> bytes:
    named = fields(5, (attribute(name, value) for name, value in attributes.items()))
    return fields(1, inputs) + fields(2, outputs) + field(4, operator) + field(7, domain) + named


def tensor(name: str, shape: Sequence[int], data: bytes, kind: int = FLOAT) -> bytes:
    return fields(1, shape) + field(2, kind) + field(8, name) + field(9, data)


def scalar(name: str, value: float) -> bytes:
    return tensor(name, [], struct.pack("<f", value))


def port(name: str, kind: int = FLOAT, shape: Sequence[int | str] | None = None) -> bytes:
    sizes = fields(1, (field(1 if isinstance(size, int) else 2, size) for size in shape or []))
    return field(1, name) + field(2, field(1, field(1, kind) + (b"" if shape is None else field(2, sizes))))


def graph(
    nodes: Iterable[bytes],
    inputs: Iterable[bytes] = (port("x"),),
    outputs: Iterable[bytes] = (port("y"),),
    constants: Iterable[bytes] = (),
) -> Graph:
    return Graph(fields(1, nodes) + field(2, "graph") + fields(5, constants) + fields(11, inputs) + fields(12, outputs))


def opsets(number: int, versions: dict[str, int]) -> bytes:
    return fields(number, (field(1, domain) + field(2, version) for domain, version in versions.items()))


def function(name: str, nodes: Iterable[bytes], versions: dict[str, int] = OPSETS) -> bytes:
    """From x to y, in the domain LOCAL."""
    return field(1, name) + field(4, "x") + field(5, "y") + fields(7, nodes) + opsets(9, versions) + field(10, LOCAL)


def model(main: Graph, functions: Iterable[bytes] = (), versions: dict[str, int] = OPSETS) -> bytes:
    return field(1, 8) + field(7, main) + opsets(8, versions) + fields(25, functions)

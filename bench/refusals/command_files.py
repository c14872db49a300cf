"""Texts, rows, tensors and images that the command reads."""

import contextlib
import io
import os
import struct
import threading
import zlib
from pathlib import Path

import numpy as np

from bench.onnx_bytes import graph, model, node, port, tensor
from bench.refusals.case import Case, Rows
from bench.trial import GIB, MIB, Outcome, Trial

ONE_COLUMN = model(graph([node("Relu", ["x"], ["y"])], [port("x", shape=["rows", 1])]))


def rows(trial: Trial, name: str, content: object, *flags: object) -> Outcome:
    return trial.run("embed", trial.gguf(), "--threads", 1, "--file", trial.file(name, content), *flags)


def table(trial: Trial, content: str) -> Outcome:
    return trial.run("infer", trial.file("m.onnx", ONE_COLUMN), "--csv", trial.file("rows.csv", content))


def infer(trial: Trial, file: Path) -> Outcome:
    return trial.run("infer", trial.file("m.onnx", model(graph([node("Relu", ["x"], ["y"])]))), "--input", f"x={file}")


def npy(rank: int) -> bytes:
    content = io.BytesIO()
    np.save(content, np.zeros([1] * rank, np.float32))
    return content.getvalue()


def endless_pipe(trial: Trial, name: str) -> Path:
    path = trial.folder / name
    os.mkfifo(path)

    def fill() -> None:
        with contextlib.suppress(BrokenPipeError), path.open("wb", buffering=0) as pipe:
            while True:
                pipe.write(bytes(MIB))

    threading.Thread(target=fill, daemon=True).start()
    return path


def piped(trial: Trial) -> Outcome:
    endless_pipe(trial, "stdin")
    return trial.run("tokenize", trial.gguf())


def png(width: int, height: int) -> bytes:
    """Black, with a bit for each pixel, and cut short after 8 rows."""
    pixels = zlib.compress(bytes((1 + (width + 7) // 8) * min(height, 8)))
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0), b"IDAT" + pixels, b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def progressive_jpeg(scans: int) -> bytes:
    """One grey block, whose mean is sent again and again."""

    def segment(marker: int, data: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data

    tables = segment(0xDB, b"\0" + b"\1" * 64) + segment(0xC4, b"\0\1" + bytes(16))
    frame = segment(0xC2, struct.pack(">BHHBBBB", 8, 8, 8, 1, 1, 0x11, 0))
    return b"\xff\xd8" + tables + frame + (segment(0xDA, b"\1\1\0\0\0\0") + b"\x7f") * scans + b"\xff\xd9"


def classify(trial: Trial, image: bytes, size: int = 0, side: int = 8, classes: int = 3) -> Outcome:
    nodes = node("GlobalAveragePool", ["x"], ["means"]), node("Flatten", ["means"], ["y"])
    ports = [port("x", shape=[1, 3, "height", "width"])], [port("y", shape=[1, classes])]
    trial.file("preprocessor_config.json", {"size": side})
    file = trial.sparse_file("image", size or len(image), image)
    return trial.run("classify", trial.file("m.onnx", model(graph(nodes, *ports))), "--image", file)


ROWS: Rows = {
    "A file that is read whole, such as messages or a schema; anything piped in, except rows": [
        Case(
            "Messages of 256 MiB + 1",
            2,
            "256.0 MiB",
            lambda t: t.run("run", t.gguf(), "--messages", t.sparse_file("chat.json", 256 * MIB + 1)),
        ),
        Case("Endless stdin", 2, "256.0 MiB", piped),
    ],
    "A line of text or JSON Lines, or a row of CSV": [
        Case("A line of 64 MiB + 1", 2, "64.0 MiB", lambda t: rows(t, "rows.txt", "a" * (64 * MIB + 1) + "\nb\n")),
        Case(
            "A row of 65 MiB",
            2,
            "64.0 MiB",
            lambda t: table(t, "x\n" + "1\n" * 9 + "1," * (65 * MIB // 2)),
            is_slow=True,
        ),
    ],
    "A quoted cell": [
        Case("A quoted cell of 16 MiB + 1", 2, "got '\"1", lambda t: table(t, 'x\n1\n"1' + " " * 16 * MIB + '"\n')),
    ],
    "A number in a cell": [Case("128 digits", 2, "127", lambda t: table(t, "x\n1\n0." + "1" * 126 + "\n"))],
    "Keys of JSON Lines": [
        Case(
            "The 4,097th key",
            2,
            "4096",
            lambda t: rows(t, "rows.jsonl", {f"k{i}x": "a" for i in range(4096)} | {"last": "a"}, "--column", "last"),
        ),
    ],
    "A tensor as `.npy`, `.pb` or JSON": [
        Case("9 dimensions in .npy", 2, "8 dimensions", lambda t: infer(t, t.file("x.npy", npy(9)))),
        Case(
            "9 dimensions in .pb", 2, "dimensions", lambda t: infer(t, t.file("x.pb", tensor("x", [1] * 9, bytes(4))))
        ),
        Case("9 dimensions in JSON", 2, "8 dimensions", lambda t: infer(t, t.file("x.json", "[" * 9 + "1" + "]" * 9))),
        Case("An endless named pipe", 2, "256.0 MiB", lambda t: infer(t, endless_pipe(t, "x.npy"))),
    ],
    "An image file": [
        Case("An image of 1 GiB + 1", 2, "1.0 GiB", lambda t: classify(t, png(8, 8), GIB + 1)),
        Case("16,385 by 16,384 pixels", 2, "268 million", lambda t: classify(t, png(16385, 16384))),
        Case("201 scans", 2, "too many scans", lambda t: classify(t, progressive_jpeg(201))),
    ],
    "An image, from C too": [
        Case("A side of 65,536", 2, "65535", lambda t: classify(t, png(65536, 1))),
        Case("A model's side of 4,097", 3, "4096", lambda t: classify(t, png(8, 8), side=4097)),
        Case("2²⁰ + 1 classes", 3, "1048576", lambda t: classify(t, png(8, 8), classes=2**20 + 1)),
    ],
}

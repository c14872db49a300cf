"""Image classifiers in Hearth and in ONNX Runtime, on the same files: `python -m bench.vision`.

The engines take turns, and each ratio is taken within a round. Both get prepared pixels. Loading reads a warm file,
and Hearth has no pack cache.
"""

import argparse
import ctypes
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from bench.encoders import LEAST_COSINES, Case, least_cosine, measure, open_runtime
from tests.makers import image_models
from tests.support.paths import BUILD
from tests.support.session import Session

# Each model's maker, and the images that make a turn.
MODELS = {
    "resnet50": (image_models.resnet50, 15),
    "resnet50-int8": (image_models.resnet50_int8, 30),
    "mobilenet": (image_models.mobilenet, 100),
    "vit": (image_models.vit, 3),
}


def cases(name: str, batches: list[int], threads: int) -> Iterator[Case]:
    make, images = MODELS[name]
    model = Path(make(), "model.onnx")
    open_ours = partial(Session, ctypes.CDLL(str(BUILD / "libhearth.so")), model, threads=threads)
    open_theirs = partial(open_runtime, model, threads)
    ours, theirs, photos = open_ours(), open_theirs(), image_models.prepared_photos(model.parent)
    for batch in batches:
        inputs = {"pixel_values": photos[np.arange(batch) % len(photos)]}
        cosine = least_cosine(ours.run(inputs)["logits"], theirs.run(None, inputs)[0])
        if cosine < LEAST_COSINES["int8" if name.endswith("int8") else "float"]:
            raise RuntimeError(f"the engines disagree on {name}")
        repeat = max(2, images // batch)
        yield Case(f"batch of {batch}", partial(ours.run, inputs), partial(theirs.run, None, inputs), repeat)
    yield Case("loading", open_ours, open_theirs, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--batches", type=int, nargs="+", default=[1])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print(f"| Model | Case | Hearth, ms | ONNX Runtime {onnxruntime.__version__}, ms | Times faster |")
    print("|---" * 5 + "|")
    for name in arguments.models:
        for case in cases(name, arguments.batches, arguments.threads):
            print(f"| {name} | {case.name} | {measure(case, arguments.rounds)} |", flush=True)


if __name__ == "__main__":
    main()

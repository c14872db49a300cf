"""Image classifiers as ONNX files, each in a folder with its labels and its preprocessor_config.json."""

import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import sklearn.datasets
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_static
from transformers.image_utils import load_image

from tests.makers.cache import cached

PHOTOS = [Path(sklearn.datasets.__file__).parent / "images" / name for name in ("china.jpg", "flower.jpg")]
PROCESSORS = {"resnet": "ConvNext", "vit": "ViT", "mobilenet_v2": "MobileNetV2"}


def prepared_photos(folder: Path, paths: list[Path] = PHOTOS) -> Any:
    """As transformers' pipeline reads and prepares them for this model."""
    name = PROCESSORS[transformers.AutoConfig.from_pretrained(folder).model_type]
    processor = getattr(transformers, f"{name}ImageProcessorPil").from_pretrained(folder)
    return processor([load_image(str(path)) for path in paths], return_tensors="np").pixel_values


def export(model: transformers.PreTrainedModel, size: int, folder: Path, dynamo: bool) -> None:
    """Writes model.onnx for any batch size, with torch's newer exporter or its TorchScript one."""
    model.eval().config.save_pretrained(folder)
    torch.onnx.export(
        model,
        (torch.zeros(2, 3, size, size),),
        folder / "model.onnx",
        input_names=["pixel_values"],
        output_names=["logits"],
        dynamo=dynamo,
        dynamic_shapes=({0: "batch"},) if dynamo else None,
        dynamic_axes=None if dynamo else {"pixel_values": {0: "batch"}, "logits": {0: "batch"}},
        verbose=False,
    )


def published(name: str, dynamo: bool) -> Path:
    def write(folder: Path) -> None:
        export(transformers.AutoModelForImageClassification.from_pretrained(name), 224, folder, dynamo)
        settings = Path(str(transformers.utils.cached_file(name, "preprocessor_config.json")))
        (folder / settings.name).write_bytes(settings.read_bytes())

    return cached(f"{Path(name).name}-onnx", write)


def resnet50() -> Path:
    return published("microsoft/resnet-50", dynamo=False)


def write_resnet50_int8(folder: Path) -> None:
    source = resnet50()
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.onnx"))
    samples = SimpleNamespace(get_next=partial(next, iter([{"pixel_values": prepared_photos(source)}]), None))
    # ONNX Runtime's best case: it is fastest on unsigned activations, and without VNNI saturates on eight-bit weights.
    options = {"activation_type": QuantType.QUInt8, "per_channel": True, "reduce_range": True}
    quantize_static(source / "model.onnx", folder / "model.onnx", samples, **options)


def resnet50_int8() -> Path:
    """With QuantizeLinear and DequantizeLinear around every operator."""
    return cached("resnet-50-int8-onnx", write_resnet50_int8)


def vit() -> Path:
    return published("google/vit-base-patch16-224", dynamo=True)


def write_mobilenet(folder: Path) -> None:
    torch.manual_seed(0)
    config = transformers.MobileNetV2Config(num_labels=40, initializer_range=0.1)
    model = transformers.MobileNetV2ForImageClassification(config)
    # Without statistics of their own, the activations fade and every image gets the same answer.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        model.train()(torch.nn.functional.interpolate(torch.rand(8, 3, 8, 8) * 2 - 1, size=224, mode="bilinear"))
    export(model, 224, folder, dynamo=False)
    transformers.MobileNetV2ImageProcessorPil().save_pretrained(folder)


def mobilenet() -> Path:
    """MobileNetV2 with random weights."""
    return cached("mobilenet-v2-random-onnx", write_mobilenet)

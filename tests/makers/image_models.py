"""Image classifiers as ONNX files, each in a folder with its labels and its preprocessor_config.json."""

from pathlib import Path

import torch
import transformers

from tests.makers.cache import cached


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


def vit() -> Path:
    return published("google/vit-base-patch16-224", dynamo=True)


def write_mobilenet(folder: Path) -> None:
    torch.manual_seed(0)
    config = transformers.MobileNetV2Config(depth_multiplier=0.35, num_labels=40, initializer_range=0.1)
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
    """A narrow MobileNetV2 with random weights."""
    return cached("mobilenet-v2-random-onnx", write_mobilenet)

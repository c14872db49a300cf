"""Images against Pillow, transformers' image processors and ONNX Runtime."""

import csv
import ctypes
import io
import json
import struct
import subprocess
import sys
import zlib
from ctypes import POINTER, byref, c_char_p, c_float, c_size_t, c_void_p

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from onnx import TensorProto, helper
from PIL import Image, ImageOps
from scipy.special import expit, softmax
from transformers.image_utils import load_image

from tests.makers import image_models
from tests.makers.image_models import PHOTOS
from tests.support.session import Session

UNCHANGED = {"do_resize": False, "do_rescale": False, "do_normalize": False}
ORIENTATION_TAG = 0x112
START_OF_SCAN = b"\xff\xda"


def photo(width=61, height=40):
    return Image.open(PHOTOS[0]).resize((width, height))


def saved(image, path, **options):
    image.save(path, **options)
    return path


def write_model(folder, settings, shape, nodes, config=None, element=TensorProto.FLOAT):
    """`shape` is that of the input. The output, y, has as many classes as that has numbers."""
    classes = abs(int(np.prod(shape)))
    x = helper.make_tensor_value_info("x", element, shape)
    y = helper.make_tensor_value_info("y", element, [1, classes])
    model = helper.make_model(helper.make_graph(nodes, "mirror", [x], [y]), opset_imports=[helper.make_opsetid("", 19)])
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    (folder / "config.json").write_text(json.dumps(config or {}))
    if settings is not None:
        (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


def mirror(folder, settings, shape, config=None, **options):
    """A model whose scores are its input."""
    config = {"problem_type": "regression"} | (config or {})
    return write_model(folder, settings, shape, [helper.make_node("Flatten", ["x"], ["y"])], config, **options)


def scores(hearth, model, *paths):
    return np.float32([list(row["scores"].values()) for row in hearth("classify", model, *paths, "--json").json])


def assert_decoded(hearth, folder, paths, expected, tolerance=0):
    model = mirror(folder, UNCHANGED, [1, *expected[0].shape])
    for path, got, wanted in zip(paths, scores(hearth, model, *paths), expected, strict=True):
        assert np.abs(got.reshape(wanted.shape) - wanted).max() <= tolerance, path.name


def assert_decoded_as_pillow(hearth, folder, paths, tolerance=0):
    assert_decoded(hearth, folder, paths, [np.asarray(load_image(str(path))) for path in paths], tolerance)


# ---- Decoding ----


def test_kinds_of_jpeg(hearth, tmp_path):
    """Releases of libjpeg may round a sample differently."""
    kinds = [("RGB", {"subsampling": level}) for level in range(3)]
    kinds += [("RGB", {"progressive": True}), ("RGB", {"keep_rgb": True}), ("RGB", {"restart_marker_rows": 1})]
    kinds += [("L", {}), ("CMYK", {})]
    paths = [saved(photo().convert(mode), tmp_path / f"{i}.jpg", **options) for i, (mode, options) in enumerate(kinds)]
    inks = Image.merge("CMYK", [*photo().split(), photo().convert("L").rotate(180)])
    paths.append(saved(inks, tmp_path / "black.jpg"))
    (tmp_path / "trailer.jpg").write_bytes(paths[0].read_bytes() + b"a motion photo's video")
    assert_decoded_as_pillow(hearth, tmp_path, [*paths, tmp_path / "trailer.jpg"], tolerance=1)


def test_kinds_of_png(hearth, tmp_path):
    translucent = Image.merge("RGBA", [*photo().split(), photo().convert("L").rotate(180)])
    images = {mode: translucent.convert(mode) for mode in ("RGBA", "RGB", "LA", "L", "1")}
    paths = [saved(image, tmp_path / f"{mode}.png") for mode, image in images.items()]
    paths += [saved(photo().quantize(2**bits), tmp_path / f"palette-{bits}.png", bits=bits) for bits in (1, 2, 4, 8)]
    paths.append(saved(photo().quantize(9), tmp_path / "see-through.png", transparency=3))
    paths.append(saved(photo(), tmp_path / "misnamed.jpg", format="PNG"))
    assert_decoded_as_pillow(hearth, tmp_path, paths)


def png_file(width, height, depth, colour_type, interlaced, lines, others=()):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    chunks = [b"IHDR" + header, *others, b"IDAT" + zlib.compress(b"".join(b"\0" + line for line in lines)), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_interlaced_and_deep_png(hearth, tmp_path):
    """Pillow cannot write these, and clips 16-bit grey to white."""
    rgb, grey = np.asarray(photo()), np.asarray(photo().convert("L"))
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    files = {
        "interlaced.png": (8, 2, 1, [line.tobytes() for y, x, dy, dx in passes for line in rgb[y::dy, x::dx]]),
        "deep.png": (16, 2, 0, [line.repeat(2, axis=-1).tobytes() for line in rgb]),
        "deep-grey.png": (16, 0, 0, [line.repeat(2).tobytes() for line in grey]),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(png_file(61, 40, *content))
    assert_decoded(hearth, tmp_path, [tmp_path / name for name in files], [rgb, rgb, np.dstack([grey] * 3)])


@pytest.mark.parametrize("orientations", [(0, 1, 2, 3, 4, 9), (5, 6, 7, 8)])
def test_exif_orientation(hearth, tmp_path, orientations):
    paths = []
    for orientation in orientations:
        for order, mode, suffix in (("<", "RGB", "jpg"), (">", "L", "jpg"), (">", "RGBA", "png")):
            exif = Image.Exif()
            exif.endian = order
            exif.update({0x10F: "A camera", ORIENTATION_TAG: orientation})
            paths.append(saved(photo().convert(mode), tmp_path / f"{orientation}-{mode}.{suffix}", exif=exif))
    assert_decoded_as_pillow(hearth, tmp_path, paths, tolerance=1)


def test_bad_files_are_named(hearth, tmp_path):
    model = mirror(tmp_path, {"size": 4}, [1, 3, 4, 4])
    jpeg, png = (saved(photo(), tmp_path / name).read_bytes() for name in ("good.jpg", "good.png"))
    cases = {
        "empty": b"",
        "no image": b"Dear reader",
        "JPEG file cannot be decoded (it is cut short": jpeg[: len(jpeg) * 3 // 4],
        "it is cut short)": jpeg[: len(jpeg) * 3 // 4] + bytes(len(jpeg)),
        "a part of it is missing": jpeg[: jpeg.index(START_OF_SCAN) + 50] + jpeg[-2:],
        "PNG file cannot be decoded (it is cut short": png[: len(png) // 2],
        "PNG file cannot be decoded (IHDR": png[:20] + b"\xff" + png[21:],
        "over the limit": png_file(900_000, 900_000, 8, 2, 0, []),
        "each side from 1 to 65535": png_file(70_000, 1, 8, 0, 0, [bytes(70_000)]),
        "GIF files are not supported": saved(photo(), tmp_path / "a.gif").read_bytes(),
        "HEIC files are not supported": b"\0\0\0\x18ftypheic",
    }
    for words, content in cases.items():
        (tmp_path / "bad").write_bytes(content)
        message = hearth("classify", model, "good.jpg", "bad", cwd=tmp_path, expect=2).stderr
        assert "bad: " in message
        assert words in message
    for path in (tmp_path / "absent.jpg", tmp_path):
        assert str(path) in hearth("classify", model, "--image", path, expect=2).stderr


def test_a_jpeg_may_lack_a_few_blocks(hearth, tmp_path):
    """Those of its last row, or those before a restart; or only its end marker."""
    plain = saved(photo(), tmp_path / "end.jpg").read_bytes()
    (tmp_path / "end.jpg").write_bytes(plain[:-12] + plain[-2:])
    restarting = saved(photo(), tmp_path / "middle.jpg", restart_marker_blocks=1).read_bytes()
    restart = restarting.index(b"\xff\xd1", restarting.index(START_OF_SCAN))
    (tmp_path / "middle.jpg").write_bytes(restarting[: restart - 10] + restarting[restart:])
    (tmp_path / "unmarked.jpg").write_bytes(plain[:-2] + bytes(100))
    assert_decoded_as_pillow(hearth, tmp_path, list(tmp_path.glob("*.jpg")), tolerance=1)


def test_the_texts_of_a_png_take_no_memory(hearth, tmp_path):
    texts = [b"zTXt" + b"Comment\0\0" + zlib.compress(b"a" * 7_000_000)] * 100
    (tmp_path / "wordy.png").write_bytes(png_file(1, 1, 8, 0, 0, [b"\7"], texts))
    command = [hearth.path, "classify", mirror(tmp_path, UNCHANGED, [1, 3, 1, 1]), tmp_path / "wordy.png"]
    # A child's peak starts at its parent's, so a small process stands between.
    measure = "from resource import *; import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"
    measure += "; print(getrusage(RUSAGE_CHILDREN).ru_maxrss)"
    printed = subprocess.check_output([sys.executable, "-c", measure, *command], env=hearth.environment())
    assert int(printed.split()[-1]) < 300_000  # KiB, where the texts have 700 MB


def test_damaged_files_fail_only_their_rows(hearth, tmp_path):
    model, random, exif = mirror(tmp_path, {"size": 2}, [1, 3, 2, 2]), np.random.default_rng(0), Image.Exif()
    exif[ORIENTATION_TAG] = 6
    whole = [saved(photo(), tmp_path / name, exif=exif, progressive=True).read_bytes() for name in ("a.jpg", "a.png")]
    for i in range(300):
        content = bytearray(whole[i % 3 == 0])
        content[random.integers(min(len(content), 80 << i % 5))] = random.integers(256)
        (tmp_path / str(i)).write_bytes(content)
    names = "\n".join(map(str, range(300))).encode()
    rows = hearth("classify", model, "--file", "-", "--json", stdin=names, cwd=tmp_path, expect=2).json
    assert len(rows) == 300
    assert {"error" in row for row in rows} == {True, False}


# ---- Preparing ----

STATISTICS = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
PROCESSORS = [
    *(("ViT", {"size": {"height": 31, "width": 45}, "resample": number}) for number in range(6)),
    *((name, {}) for name in ("ViT", "MobileNetV1", "MobileNetV2", "MobileViT", "DeiT", "Beit", "Bit", "CLIP")),
    ("Siglip", {}),
    ("ConvNext", {}),
    ("ConvNext", {"size": 30, "crop_pct": 0.9, **STATISTICS}),
    ("ConvNext", {"size": {"shortest_edge": 28}}),
    ("ViT", {"size": [20, 30], "do_normalize": False, "rescale_factor": 0.01}),
    ("ViT", {"size": 25, "do_rescale": False, "image_mean": 100, "image_std": 50}),
    ("MobileNetV2", {"size": 40, "crop_size": 33}),
    ("MobileNetV2", {"size": 21, "crop_size": {"height": 30, "width": 28}}),
    ("MobileNetV2", {"do_resize": False, "crop_size": 50}),
]


@pytest.mark.parametrize(("name", "settings"), PROCESSORS, ids=str)
def test_preparation_equals_transformers(hearth, tmp_path, name, settings):
    processor = getattr(transformers, f"{name}ImageProcessorPil")(**settings)
    sizes = [(640, 427), (97, 301), (17, 13)] if settings else [(333, 500)]
    paths = [saved(photo(*size), tmp_path / f"{size[0]}.png") for size in sizes]
    expected = processor([Image.open(path) for path in paths], return_tensors="np").pixel_values
    model = mirror(tmp_path, settings | {"image_processor_type": f"{name}ImageProcessor"}, [1, *expected.shape[1:]])
    np.testing.assert_allclose(scores(hearth, model, *paths).reshape(expected.shape), expected, rtol=0, atol=1e-6)


def test_the_model_type_chooses_the_processor(hearth, tmp_path):
    expected = transformers.ConvNextImageProcessorPil(size=20)(Image.open(PHOTOS[1]), return_tensors="np").pixel_values
    model = mirror(tmp_path, {"size": 20}, [1, 3, 20, 20], {"model_type": "resnet"}, element=TensorProto.FLOAT16)
    np.testing.assert_allclose(scores(hearth, model, PHOTOS[1])[0], expected.ravel(), atol=0.01)


@pytest.mark.parametrize(
    ("settings", "words", "code"),
    [
        (None, "put its preprocessor_config.json beside it", 3),
        ([], "must be an object", 3),
        ({"image_processor_type": "DonutImageProcessor"}, "DonutImageProcessor is not supported", 3),
        ({"size": 0}, "its size must be", 3),
        ({"size": {"shortest_edge": 4, "longest_edge": 8}}, "upper limit is not supported", 3),
        ({"size": 4, "resample": 6}, "its resample must be", 3),
        ({"size": 4, "do_center_crop": True}, "its crop_size must be", 3),
        ({"size": 4, "image_std": [1, 0, 1]}, "its image_std must be", 3),
        ({"size": 4, "image_mean": [1, 2]}, "its image_mean must be", 3),
        ({"size": 5}, "makes the image 5 x 5 pixels", 2),
    ],
)
def test_bad_settings_are_named_and_leave_the_graph_usable(hearth, libhearth, tmp_path, settings, words, code):
    model = mirror(tmp_path, settings, [1, 3, 4, 4])
    for flag in ([], ["--image"]):
        assert words in hearth("classify", model, *flag, PHOTOS[0], expect=code).stderr
    assert Session(libhearth, model).run({"x": np.ones((1, 3, 4, 4), "f")})["y"].sum() == 48


# ---- The command and the C API ----


@pytest.mark.parametrize(("last", "score"), [("Softmax", softmax), ("Sigmoid", expit)])
def test_a_graphs_probabilities_are_kept_and_labels_are_distinct(hearth, tmp_path, last, score):
    nodes = [helper.make_node("Flatten", ["x"], ["flat"]), helper.make_node(last, ["flat"], ["y"])]
    model = write_model(tmp_path, UNCHANGED, [1, 3, 1, 1], nodes, {"id2label": {"0": "crane", "1": "crane"}})
    (row,) = hearth("classify", model, saved(Image.new("RGB", (1, 1), (1, 2, 0)), tmp_path / "a.png"), "--json").json
    assert row["scores"] == pytest.approx(dict(zip(["crane", "crane (1)", "LABEL_2"], score([1, 2, 0]), strict=True)))


def test_ways_to_name_images(hearth, tmp_path):
    model = mirror(tmp_path, {"size": 2}, [1, 3, 2, 2])
    alone = [hearth("classify", model, path).stdout.rstrip("\n") for path in PHOTOS]
    both = hearth("classify", model, "--image", PHOTOS[0], "--image", PHOTOS[1]).stdout
    assert both.splitlines() == [f"{line}\t{path}" for line, path in zip(alone, PHOTOS, strict=True)]
    assert hearth("classify", model, "--image", "-", stdin=PHOTOS[1].read_bytes()).stdout == alone[1] + "\n"
    (tmp_path / "album.csv").write_text(f"id,path\n1,{PHOTOS[0]}\n2,absent.jpg\n3,{PHOTOS[1]}\n")
    table = hearth("classify", model, "--file", tmp_path / "album.csv", "--column", "path", expect=2).stdout
    first, failed, last = csv.DictReader(io.StringIO(table))
    assert [f"{row['label']}\t{row['score']}" for row in (first, last)] == alone
    assert "absent.jpg" in failed["error"]
    assert "its own labels" in hearth("classify", model, PHOTOS[0], "--label", "a", "--label", "b", expect=2).stderr
    assert "takes images, not texts" in hearth("embed", model, "A cat", expect=3).stderr
    assert hearth("inspect", model, "--json").json["task"] == "classify"


class RawImage(ctypes.Structure):
    _fields_ = (("pixels", c_void_p), *((name, c_size_t) for name in ("width", "height", "channels", "stride")))


class RawRows(ctypes.Structure):
    _fields_ = (
        *((name, c_size_t) for name in ("count", "width")),
        ("values", POINTER(c_float)),
        *((name, c_void_p) for name in ("labels", "best", "order", "tokens")),
        ("errors", POINTER(c_char_p)),
    )


def test_the_callers_own_pixels(libhearth, tmp_path):
    session = Session(libhearth, mirror(tmp_path, UNCHANGED, [1, 5, 6, 3]))
    pixels = np.random.default_rng(0).integers(256, size=(5, 9, 4), dtype=np.uint8)
    data, rows = pixels.ctypes.data, POINTER(RawRows)()
    given = [(data, 6, 5, 4, 36), (data, 6, 5, 2, 0), (data, 6, 5, 4, 23), (data, 0, 5, 3, 0), (None, 6, 5, 3, 0)]
    images = (RawImage * len(given))(*given)
    assert not libhearth.hearth_classify_images(session.model, images, c_size_t(len(given)), None, byref(rows))
    values, errors = np.reshape(rows.contents.values[:180], (2, 5, 6, 3)), rows.contents.errors[: len(given)]
    libhearth.hearth_free(rows)
    assert (values[0] == pixels[:, :6, :3]).all()
    assert (values[1] == pixels.ravel()[:60:2].reshape(5, 6, 1)).all()
    assert errors[:2] == [None, None]
    assert all(words in error for words, error in zip((b"stride", b"0 x 5", b"pixels"), errors[2:], strict=True))


# ---- Whole models ----


@pytest.mark.parametrize("make", [image_models.resnet50, image_models.vit, image_models.mobilenet])
def test_the_top_five_are_the_references(hearth, tmp_path, make):
    model, exif = make(), Image.Exif()
    exif[ORIENTATION_TAG] = 6
    paths = [
        *PHOTOS,
        saved(Image.open(PHOTOS[1]).transpose(Image.Transpose.ROTATE_90), tmp_path / "sideways.jpg", exif=exif),
        saved(ImageOps.grayscale(Image.open(PHOTOS[0])).convert("LA"), tmp_path / "grey.png"),
    ]
    pixels = image_models.prepared_photos(model, paths)
    (logits,) = onnxruntime.InferenceSession(model / "model.onnx").run(None, {"pixel_values": pixels})
    labels = transformers.AutoConfig.from_pretrained(model).id2label
    rows = hearth("classify", model, *paths, "--json").json
    for row, expected in zip(rows, softmax(logits, axis=1), strict=True):
        best = sorted(row["scores"], key=row["scores"].get, reverse=True)[:5]
        assert best == [labels[i] for i in np.argsort(-expected)[:5]]
        assert (row["label"], row["score"]) == (best[0], row["scores"][best[0]])
        np.testing.assert_allclose(list(row["scores"].values()), expected, rtol=0, atol=1e-4)


def test_a_quantised_model_follows_the_reference(libhearth):
    model = image_models.resnet50_int8()
    inputs = {"pixel_values": image_models.prepared_photos(model)}
    (expected,) = onnxruntime.InferenceSession(model / "model.onnx").run(None, inputs)
    for got, wanted in zip(Session(libhearth, model).run(inputs)["logits"], expected, strict=True):
        assert np.corrcoef(got, wanted)[0, 1] > 0.99


def test_convolutions_from_the_newer_exporter(libhearth, tmp_path):
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[128, 16], depths=[1, 1], num_labels=9)
    model, pixels = transformers.ResNetForImageClassification(config), torch.randn(3, 3, 48, 48)
    image_models.export(model, 48, tmp_path, dynamo=True)
    logits = Session(libhearth, tmp_path).run({"pixel_values": pixels.numpy()})["logits"]
    np.testing.assert_allclose(logits, model(pixels).logits.detach(), rtol=0, atol=1e-5)

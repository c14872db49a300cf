"""What the manual's examples get for the models and files that they name."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image

from tests.makers.genai import smollm2_genai
from tests.makers.hub import SMOLLM2
from tests.makers.image_models import PHOTOS, resnet50
from tests.makers.scikit_learn import iris_forest_onnx, iris_rows
from tests.makers.smollm2 import smollm2_gguf
from tests.reference.texts import MINILM, RERANKER, SENTIMENT
from tests.support.paths import BUILD, ROOT

# These are the real ones.
HUB_MODELS = [SMOLLM2, MINILM, RERANKER, SENTIMENT]
# A tiny scripted model answers to these, from a mock hub and a store of the test's own.
MOCK_REPOSITORY, MOCK_FILES = "owner/repo", ["model-Q4_0.gguf", "model-Q4_K_M.gguf"]
OLLAMA_MODELS = ["registry.ollama.ai/library/llama3.2/1b", "hf.co/owner/repo/Q4_K_M"]
# A server that the test starts on a free port takes the place of these.
SERVER = r"(localhost|127\.0\.0\.1):8484"
REMOTE = r"https://example\.com"


def link(source):
    """`source` gives a file, or a folder whose files are linked singly so that an example can replace one."""

    def make(path):
        if source().is_dir():
            shutil.copytree(source(), path, copy_function=lambda file, to: Path(to).symlink_to(file))
        else:
            path.symlink_to(source())

    return make


def text(content):
    return lambda path: path.write_text(content if isinstance(content, str) else json.dumps(content))


def adapter(path):
    """A random one for SmolLM2's first layer, as PEFT saves it."""
    path.mkdir()
    random, name = np.random.default_rng(0), "base_model.model.model.layers.0.self_attn.q_proj"
    shapes = {f"{name}.lora_A.weight": (4, 576), f"{name}.lora_B.weight": (576, 4)}
    tensors = {key: random.normal(0, 0.01, shape).astype(np.float32) for key, shape in shapes.items()}
    safetensors.numpy.save_file(tensors, path / "adapter_model.safetensors")
    text({"peft_type": "LORA", "r": 4, "lora_alpha": 4, "target_modules": ["q_proj"]})(path / "adapter_config.json")


def photos(path):
    path.mkdir()
    for photo in PHOTOS:
        shutil.copy(photo, path)


def png(path):
    Image.open(PHOTOS[0]).resize((64, 48)).save(path)


def changed_checkout(path):
    file = path.parent / "greeting.txt"
    file.write_text("Hello\n")
    for command in (["git", "init", "--quiet"], ["git", "add", file.name]):
        subprocess.run(command, cwd=path.parent, check=True)
    file.write_text("Goodbye\n")


def schema(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


WORD = {"type": "string", "maxLength": 12}
NOTES = text("The lamp resets when you hold its button.\nIt needs two batteries.\n")

# By the words with which an example names them.
FILES = {
    "model.gguf": link(lambda: smollm2_gguf("Q4_0")),
    "phi-3-mini": link(lambda: smollm2_genai("int4")),
    "model.onnx": link(iris_forest_onnx),
    "forest.onnx": link(iris_forest_onnx),
    "resnet-50": link(resnet50),
    "adapters/sql": adapter,
    "adapters/legal": adapter,
    "build/hearth": link(lambda: BUILD / "hearth"),
    "examples/feedback.csv": link(lambda: ROOT / "examples" / "feedback.csv"),
    "git diff": changed_checkout,
    "photo.jpg": link(lambda: PHOTOS[0]),
    "a.jpg": link(lambda: PHOTOS[1]),
    "b.png": png,
    "photos": photos,
    "x.npy": lambda path: np.save(path, iris_rows(3)),
    "flowers.csv": text("sepal length,sepal width,petal length,petal width\n6.5,3.3,4.7,1.4\n"),
    "tickets.csv": text("subject,body\nLamp,It does not light.\n"),
    "notes.txt": NOTES,
    "manual.txt": NOTES,
    "report.txt": NOTES,
    "queries.txt": text("SELECT count(*) FROM orders;\n"),
    "chat.json": text([{"role": "user", "content": "Hello"}]),
    "person.json": text(schema(name=WORD)),
    "rivers.json": text({"type": "array", "items": WORD, "maxItems": 3}),
    "tools.json": text([{"type": "function", "function": {"name": "weather", "parameters": schema(city=WORD)}}]),
}

"""Checks that each folder includes only what the architecture allows, and that only base/os calls the system."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/hearth.h"
PUBLIC_ARRAY = "include/hearth_array.h"
PUBLIC_NET = "include/hearth_net.h"
HALF_FLOATS = "src/tensor/half.h"  # inline conversions, which depend on nothing

# What each part may include, besides itself and whatever those may include. The longest matching name owns a file.
LAYERS = {
    PUBLIC: [],
    PUBLIC_ARRAY: [PUBLIC],
    PUBLIC_NET: [PUBLIC],
    "src/base": [PUBLIC],
    HALF_FLOATS: [],
    "src/tensor": ["src/base", HALF_FLOATS],
    "src/kernels": ["src/tensor"],
    "src/graph": ["src/tensor"],
    "src/passes": ["src/graph"],
    "src/formats": ["src/tensor"],
    "src/models": ["src/formats", "src/graph"],
    "src/exec": ["src/graph"],
    "src/providers": ["src/exec"],
    "src/providers/cpu": ["src/providers", "src/kernels"],
    "src/providers/gpu": ["src/providers"],
    "src/providers/cuda": ["src/providers/gpu"],
    "src/providers/vulkan": ["src/providers/gpu"],
    "src/delegate": ["src/exec"],
    "src/arrays": ["src/providers/gpu", PUBLIC_ARRAY],
    "src/text": ["src/formats"],
    "src/generate": ["src/exec", "src/text"],
    "src/tasks": ["src/generate"],
    "src/convert": ["src/models", "src/providers/cpu"],
    "src/api": ["src/passes", "src/convert", "src/tasks", "src/arrays", "src/delegate"]
    + ["src/providers/cuda", "src/providers/vulkan"],
    "net": ["src/base", PUBLIC_NET],
    "net/hub": ["net", "src/formats"],
    "app": [HALF_FLOATS, "net"],
    "examples": [PUBLIC_ARRAY, PUBLIC_NET],
}

# The system headers that the library may use outside base/os. Of stdio.h that means formatting into memory alone,
# which the test of the library's imported symbols holds it to.
PORTABLE_HEADERS = {
    *("fenv.h", "float.h", "inttypes.h", "limits.h", "math.h", "stdalign.h", "stdarg.h", "stdatomic.h"),
    *("stdbool.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "tgmath.h"),
    *("arm_neon.h", "immintrin.h", "pcre2.h", "utf8proc.h"),
    *("cuda.h", "onnxruntime_c_api.h", "vulkan/vulkan_core.h"),
}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')


def layer_of(path: Path) -> str | None:
    return max((layer for layer in LAYERS if path.is_relative_to(layer)), key=len, default=None)


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, LAYERS[layer]))


def find_header(root: Path, source: Path, name: str) -> Path | None:
    for folder in (source.parent, "include", "src", source.parts[0], "."):
        header = (root / folder / name).resolve()
        if header.is_file() and header.is_relative_to(root):
            return header.relative_to(root)
    return None


def check_file(root: Path, source: Path) -> Iterator[str]:
    layer = layer_of(source)
    if layer is None:
        yield f"{source}: belongs to no layer; add its folder to scripts/check_layers.py"
        return
    portable = source.parts[0] in ("src", "include") and not source.is_relative_to("src/base/os")
    for number, line in enumerate((root / source).read_text(encoding="utf-8").splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        name = match[1]
        if header := find_header(root, source, name):
            if layer_of(header) not in reachable(layer):
                yield f"{source}:{number}: {layer} may not include {header}"
        elif portable and name not in PORTABLE_HEADERS:
            yield f"{source}:{number}: only src/base/os may include {name}"


def check_tree(root: Path) -> list[str]:
    folders = sorted({Path(layer).parts[0] for layer in LAYERS})
    sources = [path.relative_to(root) for folder in folders for path in sorted((root / folder).rglob("*.[ch]"))]
    return [fault for source in sources for fault in check_file(root, source)]


if __name__ == "__main__":
    sys.exit("\n".join(check_tree(Path(__file__).resolve().parents[1])) or 0)

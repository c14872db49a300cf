"""The folder-dependency check catches what it is there for."""

import pytest

from scripts.check_layers import check_tree

HEADERS = ["include/hearth.h", "include/hearth_net.h", "src/base/a.h", "src/tensor/a.h", "src/kernels/a.h"]


@pytest.mark.parametrize(
    ("source", "included", "fault"),
    [
        ("src/generate/a.c", '"tensor/a.h"', None),
        ("src/providers/cpu/a.c", '"kernels/a.h"', None),
        ("src/base/os/a.c", "<unistd.h>", None),
        ("app/cli/a.c", '"base/a.h"', None),
        ("app/cli/a.c", "<hearth_net.h>", None),
        ("src/generate/a.c", '"kernels/a.h"', "src/generate may not include src/kernels/a.h"),
        ("src/base/a.c", '"../tensor/a.h"', "src/base may not include src/tensor/a.h"),
        ("src/api/a.c", "<hearth_net.h>", "src/api may not include include/hearth_net.h"),
        ("app/cli/a.c", '"tensor/a.h"', "app may not include src/tensor/a.h"),
        ("examples/a.c", '"base/a.h"', "examples may not include src/base/a.h"),
        ("src/base/a.c", "<unistd.h>", "only src/base/os may include unistd.h"),
        ("src/novel/a.c", "<stddef.h>", "belongs to no layer"),
    ],
)
def test_an_include_is_judged_by_its_layer(tmp_path, source, included, fault):
    for name in [*HEADERS, source]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#include {included}\n" if name == source else "")
    assert [fault in found for found in check_tree(tmp_path.resolve())] == ([True] if fault else [])

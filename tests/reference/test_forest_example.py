"""examples/forest.c prints what scikit-learn predicts."""

import subprocess

import pytest

from tests.makers.scikit_learn import convert, iris_forest, iris_rows
from tests.support.paths import BUILD


def run_example(*arguments):
    return subprocess.run([BUILD / "examples" / "forest", *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize("named", [False, True])
def test_labels_and_probabilities(tmp_path, named):
    forest, rows, model = iris_forest(named), iris_rows(10), tmp_path / "iris.onnx"
    model.write_bytes(convert(forest, rows))
    for row, label, chances in zip(rows, forest.predict(rows), forest.predict_proba(rows), strict=True):
        lines = [f"  {name}: {chance:.3f}" for name, chance in zip(forest.classes_, chances, strict=True)]
        assert run_example(model, *row).stdout.splitlines() == [str(label), *lines]
    refusal = run_example(model, 1, 2, 3)
    assert refusal.returncode == 1
    assert refusal.stderr == "X: expected float32 [?, 4], got float32 [1, 3]; make dimension 1 of size 4\n"

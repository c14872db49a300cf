"""`hearth infer`: tensors of every type in and out, and tables as people save them."""

import csv
import io
import json

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression

from tests.makers import scikit_learn as made
from tests.support.refusal import refusal

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
SAMPLES = {name: np.array([np.iinfo(name).min, np.iinfo(name).max, 0, 1, 2, 3], name) for name in INTEGERS}
for real in (np.float16, np.float32, np.float64, ml_dtypes.bfloat16):
    SAMPLES[np.dtype(real).name] = np.array([0.1, -2.5, np.nan, np.inf, -np.inf, 1e-5], real)
SAMPLES["bool"] = np.array([True, False, False, True, True, False])
SAMPLES["string"] = np.array(["a", "", "東京 😀", '"', "NaN", "x y"], object)


def save_graph(path, nodes, inputs, outputs, constants=()):
    def ports(forms):
        return [helper.make_tensor_value_info(name, *form) for name, form in forms.items()]

    graph = helper.make_graph(nodes, "test", ports(inputs), ports(outputs), list(constants))
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


def save_identity(path, forms):
    nodes = [helper.make_node("Identity", [name], [f"{name}_out"]) for name in forms]
    return save_graph(path, nodes, forms, {f"{name}_out": form for name, form in forms.items()})


def in_numpy_types(array):
    return array.astype({"object": str, "bfloat16": np.float32}.get(array.dtype.name, array.dtype))


def write_tensor(path, array, form):
    plain = in_numpy_types(array)
    with path.open("wb") as file:
        if form == "pb":
            file.write(numpy_helper.from_array(array).SerializeToString())
        elif form == "json":
            file.write(json.dumps(plain.tolist()).encode("utf-16"))
        else:
            np.save(file, plain if form == "npy" else plain.astype(plain.dtype.newbyteorder(">"), order="F"))


@pytest.mark.parametrize("shape", [(2, 3), (), (0, 3)])
@pytest.mark.parametrize("form", ["pb", "npy", "foreign npy", "json"])
def test_every_type_goes_in_and_out(hearth, tmp_path, shape, form):
    arrays = {name: values[: int(np.prod(shape))].reshape(shape) for name, values in SAMPLES.items()}
    forms = {name: (helper.np_dtype_to_tensor_dtype(array.dtype), shape) for name, array in arrays.items()}
    for name, array in arrays.items():
        write_tensor(tmp_path / name, array, form)
    inputs = [f"--input={name}={tmp_path / name}" for name in arrays]
    model = save_identity(tmp_path / "model.onnx", forms)
    outputs = hearth("infer", model, *inputs, "--output-dir", tmp_path / "a/b", "--json").json["outputs"]
    for i, (name, array) in enumerate(arrays.items()):
        expected = in_numpy_types(array)
        np.testing.assert_array_equal(np.load(tmp_path / f"a/b/{i}.npy"), expected, strict=name != "string")
        np.testing.assert_array_equal(np.array(outputs[f"{name}_out"], expected.dtype).reshape(shape), expected)


def test_a_wrong_input_is_named(hearth, tmp_path):
    model = save_identity(tmp_path / "model.onnx", {"ids": (onnx.TensorProto.INT8, ["batch", "sequence"])})
    np.save(tmp_path / "flat.npy", np.zeros(12, np.int8))
    np.save(tmp_path / "0.npy", np.zeros((1, 2), np.int8))
    np.save(tmp_path / "objects.npy", np.array([{}]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "flat.npy").read_bytes()[:-1])
    (tmp_path / "cut.pb").write_bytes(numpy_helper.from_array(np.zeros(9)).SerializeToString()[:-1])
    (tmp_path / "ragged.json").write_text("[[1, 2], [3]]")
    (tmp_path / "large.json").write_text("[[128]]")
    for given, words in [
        ("ids=flat.npy", "ids: expected int8 [batch, sequence], got int8 [12]; add a batch dimension"),
        ("x=flat.npy", "x: the model has no such input; it has ids"),
        ("ids=absent", "ids: cannot open absent"),
        ("objects.npy", "ids: objects.npy: NumPy's type '|O' is not read"),
        ("cut.npy", "cut or damaged"),
        ("cut.pb", "not a whole ONNX tensor"),
        ("ragged.json", "the lists differ in dimension 1"),
        ("large.json", "expected int8 elements, got the value '128'"),
        ("0.npy", "would overwrite the input"),
    ]:
        assert words in refusal(hearth, "infer", model, "--input", given, "--output-dir", ".", cwd=tmp_path, expect=2)
    assert "ids: expected int8 [batch, sequence], got nothing" in refusal(hearth, "infer", model, expect=2)


# ---- Tables ----

FLOWERS = made.iris_rows(40).round(2)
NAMES = ["sepal length (cm)", "sepal width (cm)", "petal length (cm)", "petal width (cm)"]
HEADER = ",".join(NAMES) + "\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in FLOWERS)
PLAIN = HEADER + BODY
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")


def each_line(text, header, line):
    first, *rest = text.splitlines()
    return "\n".join([header.format(first), *(line.format(row, i=i) for i, row in enumerate(rest))])


FORMS = {
    "plain": PLAIN,
    "no header": BODY,
    "numbered header": "0,1,2,3\n" + BODY,
    "mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "Unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "semicolons": EUROPEAN,
    "semicolons, no header": EUROPEAN.split("\n", 1)[1],
    "declared semicolons": ("sep=;\nMaße, 2024\n" + EUROPEAN).encode("cp1252"),
    "quoted decimal commas": "".join(f'"{line}"\n'.replace(";", '","') for line in EUROPEAN.splitlines()),
    "titles": "Flowers\nExported,2024,,\n,,,\n\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n\n,,,\n"),
    "units": HEADER + "-,-,-,-\n" + BODY,
    "spaces": PLAIN.replace(",", " , "),
    "trailing commas": PLAIN.replace("\n", ",,\n"),
    "index and text": each_line(PLAIN, ",{},note", '{i},{},"a,\nb"'),
    "id and blank answer": each_line(PLAIN, "ID,{},species", "{i},{},"),
}


def table(hearth, model, content, *flags, expect=0):
    saved = content.encode() if isinstance(content, str) else content
    return hearth("infer", model, "--csv", "-", *flags, stdin=saved, expect=expect)


def results(result):
    """Each output's values, for the rows that have some."""
    return [[value for value in values if value is not None] for values in result.json["outputs"].values()]


@pytest.fixture(scope="module")
def forest():
    return made.iris_forest()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_scikit_learns_result(hearth, forest, form):
    labels, scores = results(table(hearth, made.iris_forest_onnx(), FORMS[form], "--json"))
    assert labels == forest.predict(FLOWERS).tolist()
    np.testing.assert_allclose(
        [[row[key] for key in "012"] for row in scores], forest.predict_proba(FLOWERS), atol=1e-5
    )


def test_columns_match_by_name_with_missing_values(hearth):
    frame = made.customers(1500, seed=1)[0]
    saved = frame[frame.columns[::-1]].assign(note="a;b").rename(columns=str.title).to_csv(sep=";", decimal=",")
    output = table(hearth, made.column_pipeline_onnx(), saved).stdout
    assert all(line.startswith(own + ";") for line, own in zip(output.splitlines(), saved.splitlines(), strict=True))
    rows = list(csv.DictReader(io.StringIO(output), delimiter=";"))
    session = onnxruntime.InferenceSession(made.column_pipeline_onnx())
    labels, expected = session.run(None, {name: frame[[name]].to_numpy() for name in frame})
    assert [row["output_label"] for row in rows] == labels.tolist()
    scores = [float(row["output_probability_stays"].replace(",", ".")) for row in rows]
    np.testing.assert_allclose(scores, [row["stays"] for row in expected], atol=1e-5)
    lines = table(hearth, made.column_pipeline_onnx(), frame.to_json(orient="records", lines=True)).stdout.splitlines()
    assert [json.loads(line)["output_label"] for line in lines] == [row["output_label"] for row in rows]
    assert (
        "no column 'plan'" in table(hearth, made.column_pipeline_onnx(), "age,income,visits,city,x\n", expect=2).stderr
    )


def test_an_ambiguous_table_asks_for_its_columns(hearth, forest):
    content = each_line(PLAIN, "weight,{}", "{i},{}")
    message = refusal(hearth, "infer", made.iris_forest_onnx(), "--csv", "-", stdin=content.encode(), expect=2)
    assert "takes 4 columns, but 5 could be meant; its columns are 'weight'" in message
    chosen = table(hearth, made.iris_forest_onnx(), content, "--json", *(f"--column={name}" for name in NAMES))
    assert results(chosen)[0] == forest.predict(FLOWERS).tolist()


@pytest.mark.parametrize(
    ("cells", "flags", "expected"),
    [
        ("1,234;0,5", [], [1.234, 0.5]),
        ("1.234;0,5", [], [1234, 0.5]),
        ("1,234;0.5", [], [1234, 0.5]),
        ("1.234,5;1 234 567", [], [1234.5, 1234567]),
        ("1,234,567.5;\u22121e-3", [], [1234567.5, -0.001]),
        ("1'234.5;TRUE", [], [1234.5, 1]),
        ("1.234;2", ["--decimal", "."], [1.234, 2]),
        ("1.234;2", [], "--decimal"),
        ("1.2.3;2", [], "expected a number, got '1.2.3'"),
        ("12,34,5;2", [], "expected a number"),
        ("5%;2", [], "expected a number"),
    ],
)
def test_numbers(hearth, tmp_path, cells, flags, expected):
    model = save_identity(tmp_path / "model.onnx", {"x": (onnx.TensorProto.DOUBLE, [None, 2])})
    result = table(hearth, model, f"a;b\n{cells}\n", "--json", *flags, expect=2 * isinstance(expected, str))
    if isinstance(expected, str):
        assert expected in result.json["errors"][0]["error"]
    else:
        assert results(result) == [[expected]]


@pytest.mark.parametrize("estimator", [LinearRegression, LogisticRegression])
def test_a_missing_value_fails_where_the_model_cannot_take_it(hearth, tmp_path, estimator):
    fitted = estimator().fit(load_iris().data[::5], load_iris().target[::5])
    (tmp_path / "model.onnx").write_bytes(made.convert(fitted, FLOWERS))
    result = table(hearth, tmp_path / "model.onnx", HEADER + "1,,3,4\n" + BODY, "--json", expect=2)
    assert result.json["errors"] == [
        {"index": 0, "error": f"column {NAMES[1]}: the value is missing, and the model needs it"}
    ]
    np.testing.assert_allclose(results(result)[0], fitted.predict(FLOWERS), atol=1e-5)


def test_a_row_that_the_graph_refuses_does_not_fail_its_batch(hearth, tmp_path):
    words = numpy_helper.from_array(np.array(["=1+1", "b"], object), "words")
    ports = {"i": (onnx.TensorProto.INT64, [None])}, {"word": (onnx.TensorProto.STRING, [None])}
    model = save_graph(tmp_path / "m.onnx", [helper.make_node("Gather", ["words", "i"], ["word"])], *ports, [words])
    rows = list(csv.DictReader(io.StringIO(table(hearth, model, "i\n0\n9\n1\n0.5\n1\n", expect=2).stdout)))
    assert [row["word"] for row in rows] == ["'=1+1", "", "b", "", "b"]
    assert [bool(row["error"]) for row in rows] == [False, True, False, True, False]


def test_inspect_shows_what_a_forest_takes(hearth):
    shown = " ".join(hearth("inspect", made.iris_forest_onnx()).stdout.split())
    assert "inputs X: float32 [?, 4] outputs output_label: int64 [?] output_probability: float32 [?, 3]" in shown
    assert "KV cache" not in shown

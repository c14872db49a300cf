"""Models converted by skl2onnx give scikit-learn's labels, and the scores of both it and ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.makers.scikit_learn import column_pipeline, convert, customers, iris_forest, iris_rows
from tests.reference.estimators import CASES, TRAINING_ROWS, TRIED_ROWS, Case, words
from tests.support.library import HearthError
from tests.support.session import Session

pytestmark = pytest.mark.filterwarnings("ignore")
PLAIN = Case(None, None)


def inputs_of(x):
    return {name: x[[name]].to_numpy() for name in x} if isinstance(x, pd.DataFrame) else {"X": x}


def runtime_scores(file, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    scores = onnxruntime.InferenceSession(file, options).run(None, inputs)[-1]
    return pd.DataFrame(scores).to_numpy() if isinstance(scores, list) else scores


def own_scores(model, x):
    method = next(m for m in ("predict_proba", "decision_function", "transform", "predict") if hasattr(model, m))
    scores = getattr(model, method)(x)
    scores = scores.toarray() if hasattr(scores, "toarray") else scores
    return np.stack([-scores, scores], 1) if is_classifier(model) and scores.ndim == 1 else scores.reshape(len(x), -1)


def last_step(model):
    return model[-1] if isinstance(model, Pipeline) else model


def send_nans_right(model):
    """skl2onnx drops the side to which a plain tree's nodes send NaN, so the file's trees send all to the right."""
    for estimator in getattr(last_step(model), "estimators_", [last_step(model)]):
        if hasattr(estimator, "tree_"):
            estimator.tree_.missing_go_to_left[:] = 0


def assert_agrees(library, model, file, x, case=PLAIN):
    send_nans_right(model)
    session = Session(library, file)
    *labels, scores = session.run(inputs_of(x)).values()
    if not case.converter_differs:
        if labels:
            assert labels[0].ravel().tolist() == model.predict(x).tolist()
        # scikit-learn computes in doubles from weights that the file holds as floats.
        np.testing.assert_allclose(scores.reshape(len(x), -1), case.layout(own_scores(model, x)), rtol=1e-4, atol=1e-4)
    if not case.runtime_differs:
        np.testing.assert_allclose(scores, runtime_scores(file, inputs_of(x)), rtol=1e-5, atol=1e-5)
    return session


@pytest.mark.parametrize("name", CASES)
def test_estimator(libhearth, name):
    case = CASES[name]
    model = clone(case.model)
    model.set_params(**{key: 0 for key in model.get_params() if key.endswith("random_state")})
    model.fit(*case.data(TRAINING_ROWS, 0))
    x, _ = case.data(TRIED_ROWS, 1)
    opsets = {"": 21, "ai.onnx.ml": 3}
    file = convert(model, x, options=case.options, target_opset=opsets)
    session = assert_agrees(libhearth, model, file, x, case)
    if b"ZipMap" in file:
        assert session.outputs[1].labels == model.classes_.tolist()
        file = convert(model, x, options=case.options | {id(last_step(model)): {"zipmap": False}}, target_opset=opsets)
        assert b"ZipMap" not in file
        assert_agrees(libhearth, model, file, x, case)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("zipmap", [False, True])
def test_the_iris_forest(libhearth, named, zipmap):
    model, x = iris_forest(named), iris_rows(2000)
    x[::7, 2] = np.nan
    session = assert_agrees(libhearth, model, convert(model, x, options={"zipmap": zipmap}), x)
    names = ["output_label", "output_probability"] if zipmap else ["label", "probabilities"]
    assert [port.name for port in session.outputs] == names
    assert [port.type for port in session.outputs] == ["string" if named else "int64", "float32"]
    if zipmap:
        assert session.outputs[1].labels == model.classes_.tolist()


def test_a_column_pipeline_with_an_unseen_city(libhearth):
    model, (x, _) = column_pipeline(), customers(500, seed=1)
    x.loc[::9, "city"] = "Atlantis"
    # A round number can lie on a threshold, where the file's scaler, in floats, tips it otherwise than scikit-learn's.
    assert_agrees(libhearth, model, convert(model, x), x, Case(None, None, converter_differs=True))
    x[["age", "income"]] += np.float32(0.01)
    assert_agrees(libhearth, model, convert(model, x), x)


def test_a_row_depends_on_neither_threads_nor_neighbours(libhearth):
    x = iris_rows(3001)
    file = convert(iris_forest(), x)
    expected = Session(libhearth, file, threads=1).run({"X": x})["output_probability"]
    session = Session(libhearth, file, threads=3)

    def check(rows):
        assert session.run({"X": x[rows]})["output_probability"].tobytes() == expected[rows].tobytes()

    parts = [slice(None), slice(None, None, -1), slice(5, 2000), slice(3, 12), slice(0, 0)]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(check, parts + [slice(row, row + 1) for row in range(200)]))


def test_dictionaries_are_a_matrix_with_labelled_columns(libhearth):
    rows = [{"rooms": 3, "größe": 1.5}, {"floor": 2}, {"rooms": 1, "floor": 7, "größe": 0.5}]
    model = make_pipeline(DictVectorizer(), Ridge()).fit(rows, [1, 2, 4])
    types = [("X", DictionaryType(StringTensorType([1]), FloatTensorType([1])))]
    session = Session(libhearth, to_onnx(model, initial_types=types).SerializeToString())
    x = np.array([[row.get(key, 0) for key in session.inputs[0].labels] for row in rows], np.float32)
    np.testing.assert_allclose(session.run({"X": x})["variable"][:, 0], model.predict(rows), rtol=1e-5)


def test_an_unknown_category_is_named(libhearth):
    x, _ = words(50, 0)
    session = Session(libhearth, convert(OneHotEncoder().fit(x), x))
    with pytest.raises(HearthError, match='no category "unheard of".*handle_unknown') as refusal:
        session.run({"X": words(50, 1)[0]})
    assert refusal.value.code == "invalid_input"

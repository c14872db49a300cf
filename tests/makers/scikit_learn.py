"""scikit-learn models, trained on the spot and converted by skl2onnx."""

from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from skl2onnx.common import tree_ensemble
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.makers.cache import cached

ADD_NODE = tree_ensemble.add_node


def add_node(*arguments: Any, nodes_missing_value_tracks_true: Any = 0, **keywords: Any) -> None:
    """skl2onnx 1.20 gives histogram boosting's leaves a boolean here, which protobuf refuses."""
    ADD_NODE(*arguments, nodes_missing_value_tracks_true=int(nodes_missing_value_tracks_true), **keywords)


@mock.patch.object(tree_ensemble, "add_node", add_node)
def convert(model: Any, example: Any, **arguments: Any) -> bytes:
    """A data frame gives one input [rows, 1] for each column; anything else, one input named X."""
    if isinstance(example, pd.DataFrame):
        kinds = {"f": FloatTensorType, "i": Int64TensorType}
        types = [(name, kinds.get(example[name].dtype.kind, StringTensorType)([None, 1])) for name in example]
        return bytes(to_onnx(model, initial_types=types, **arguments).SerializeToString())
    return bytes(to_onnx(model, example[:1], **arguments).SerializeToString())


def iris_rows(count: int, seed: int = 0) -> Any:
    """Flowers near the measured ones, as float32 [count, 4]."""
    random = np.random.default_rng(seed)
    return (random.choice(load_iris().data, count) + random.normal(0, 0.3, (count, 4))).astype(np.float32)


def iris_forest(named: bool = False) -> Any:
    """100 trees. Its labels are 0, 1 and 2, or the species' names."""
    iris = load_iris()
    labels = iris.target_names[iris.target] if named else iris.target
    return RandomForestClassifier(n_estimators=100, random_state=0).fit(iris.data.astype(np.float32), labels)


def iris_forest_onnx(zipmap: bool = True) -> Path:
    def write(path: Path) -> None:
        path.write_bytes(convert(iris_forest(), iris_rows(1), options={"zipmap": zipmap}))

    return cached("iris-forest.onnx" if zipmap else "iris-forest-no-zipmap.onnx", write)


def customers(count: int, seed: int = 0) -> tuple[Any, Any]:
    """A data frame with strings, integers and floats of which some are missing, and whether each customer stays."""
    random = np.random.default_rng(seed)
    age, income = random.integers(18, 80, count), random.normal(50, 15, count).round(1)
    city = random.choice(["Zürich", "New York", "東京", "Oslo"], count)
    plan = random.choice(["basic", "plus"], count)
    loyalty = (age - 50) / 20 + (income - 50) / 15 + (city == "Oslo") - (plan == "basic") + random.normal(0, 0.5, count)
    frame = pd.DataFrame(
        {
            "age": age.astype(np.float32),
            "income": np.where(random.random(count) < 0.1, np.nan, income).astype(np.float32),
            "visits": random.integers(0, 4, count),
            "city": city,
            "plan": plan,
        }
    )
    return frame, np.where(loyalty > 0, "stays", "leaves")


def column_pipeline() -> Any:
    """An imputer, a scaler and one-hot encoders before a forest with string labels, trained on `customers`."""
    columns = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["age", "income"]),
            ("counts", OneHotEncoder(handle_unknown="ignore"), ["visits"]),
            ("names", OneHotEncoder(handle_unknown="ignore"), ["city", "plan"]),
        ]
    )
    return make_pipeline(columns, RandomForestClassifier(20, max_depth=6, random_state=0)).fit(*customers(300))


def column_pipeline_onnx() -> Path:
    def write(path: Path) -> None:
        path.write_bytes(convert(column_pipeline(), customers(1)[0]))

    return cached("column-pipeline.onnx", write)

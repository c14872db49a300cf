"""The estimators and pipelines that are compared, and the data that each is trained and tried on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from sklearn import (
    calibration,
    cluster,
    compose,
    decomposition,
    discriminant_analysis,
    ensemble,
    feature_selection,
    impute,
    linear_model,
    mixture,
    multiclass,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union

from tests.makers.scikit_learn import customers

TRAINING_ROWS, TRIED_ROWS = 160, 203
NAMES = np.array(["böse", "good", "普通", "so-so", "unheard of"])


def numbers(classes=0, targets=1, nans=False, named=False, dtype=np.float32, counts=False):
    """Six features, with `classes` classes or else with real targets of about unit size."""

    def make(count, seed):
        random = np.random.default_rng(seed)
        x = random.normal(size=(count, 6))
        mixing = np.random.default_rng(0).normal(size=(6, classes or targets))
        y = (x @ mixing + np.sin(2 * x[:, :1]) + random.normal(0, 0.5, (count, 1))) / 3
        y += random.normal(0, 0.1, y.shape)
        x = np.floor(np.abs(x + 2) * 1.5) if counts else x * [1, 1, 2, 0.5, 1, 3] + [0, 1, 0, 0, -1, 0]
        if nans:
            x[random.random(x.shape) < 0.15] = np.nan
        if classes:
            y = NAMES[y.argmax(1)] if named else 10 * y.argmax(1) - 7
        return x.astype(dtype), y[:, 0] if not classes and targets == 1 else y

    return make


def words(count, seed):
    """Categories. Another seed brings one that training has not seen."""
    random = np.random.default_rng(seed)
    x = random.choice(NAMES[: 4 + bool(seed)], (count, 2)).astype(object)
    return x, (x[:, 0] == "good") + 2 * (x[:, 1] == "普通")


def documents(vocabulary):
    def make(count, seed):
        random = np.random.default_rng(seed)
        labels = random.integers(3, size=count)
        texts = []
        for label in labels:
            chosen = random.choice(vocabulary.split()[label * 3 :][:9], random.integers(0, 14))
            texts.append("".join(word + random.choice([" ", ", ", ". ", "\n"]) for word in chosen))
        return np.array(texts, dtype=object), NAMES[labels]

    return make


ENGLISH = documents("The the fire FIRE hearth warm coal ember ash smoke log_2 42 kettle and soot")
WORLDLY = documents("Ärger ärger naïve ΟΔΟΣ οδος ΣΟΦΙΑ Привет МИР 東京 İzmir straße a é ٤٢ 🙂")


@dataclass
class Case:
    model: object
    data: Callable
    options: dict = field(default_factory=dict)  # skl2onnx's, for the step of this class
    # ONNX Runtime refuses the file, or its scores differ from scikit-learn's, which alone are compared.
    runtime_differs: bool = False
    # The file does not compute what scikit-learn does, so only ONNX Runtime is compared.
    converter_differs: bool = False
    # From scikit-learn's scores to the file's, where skl2onnx lays them out otherwise.
    layout: Callable = lambda scores: scores


BINARY, MULTI, REAL = numbers(2), numbers(4), numbers()
NAMED_BINARY, NAMED_MULTI = numbers(2, named=True), numbers(4, named=True)
NAN_BINARY, NAN_MULTI, NAN_REAL = numbers(2, nans=True), numbers(3, nans=True, named=True), numbers(nans=True)


def forest(**changes):
    return ensemble.RandomForestClassifier(**{"n_estimators": 10} | changes)


def logistic():
    return linear_model.LogisticRegression()


TREES = {
    "tree": Case(tree.DecisionTreeClassifier(), MULTI),
    "tree, binary, NaNs": Case(tree.DecisionTreeClassifier(), NAN_BINARY),
    "tree regressor, NaNs": Case(tree.DecisionTreeRegressor(), NAN_REAL),
    "tree of one leaf": Case(tree.DecisionTreeRegressor(min_samples_split=1000), REAL),
    "forest, binary with ties": Case(forest(), NAMED_BINARY),
    "forest of 30, binary with ties": Case(forest(n_estimators=30), BINARY),
    "forest, NaNs": Case(forest(), NAN_MULTI),
    "forest, integers": Case(forest(), numbers(3, counts=True, dtype=np.int64)),
    "forest regressor, three targets": Case(ensemble.RandomForestRegressor(9), numbers(targets=3)),
    "forest regressor, NaNs": Case(ensemble.RandomForestRegressor(9), NAN_REAL),
    "forest regressor, doubles": Case(
        ensemble.RandomForestRegressor(9), numbers(dtype=np.float64), runtime_differs=True
    ),
    "extra trees": Case(ensemble.ExtraTreesClassifier(12), NAMED_MULTI),
    "extra trees regressor": Case(ensemble.ExtraTreesRegressor(12), REAL),
    "boosting": Case(ensemble.GradientBoostingClassifier(n_estimators=10), MULTI),
    "boosting, binary": Case(ensemble.GradientBoostingClassifier(n_estimators=10), NAMED_BINARY),
    "boosting regressor": Case(ensemble.GradientBoostingRegressor(n_estimators=10), REAL),
    "histogram boosting, NaNs": Case(ensemble.HistGradientBoostingClassifier(max_iter=6), NAN_MULTI),
    "histogram boosting, binary, NaNs": Case(ensemble.HistGradientBoostingClassifier(max_iter=6), NAN_BINARY),
    "histogram boosting regressor, NaNs": Case(ensemble.HistGradientBoostingRegressor(max_iter=6), NAN_REAL),
    "isolation forest": Case(ensemble.IsolationForest(n_estimators=3, max_samples=32), REAL),
    "scaler before a forest, NaNs": Case(make_pipeline(preprocessing.StandardScaler(), forest()), NAN_MULTI),
}

LINEAR = {
    "logistic": Case(logistic(), NAMED_MULTI),
    "logistic, binary": Case(logistic(), BINARY),
    "logistic, doubles": Case(logistic(), numbers(3, dtype=np.float64), runtime_differs=True),
    "linear regression": Case(linear_model.LinearRegression(), REAL),
    "ridge, three targets": Case(linear_model.Ridge(), numbers(targets=3)),
    "Poisson regression": Case(linear_model.PoissonRegressor(), lambda *a: (REAL(*a)[0], np.exp(REAL(*a)[1]))),
    "linear SVC": Case(svm.LinearSVC(), MULTI),
    "linear SVC, binary": Case(svm.LinearSVC(), NAMED_BINARY, layout=lambda scores: scores[:, 1:]),
    "linear discriminant": Case(discriminant_analysis.LinearDiscriminantAnalysis(), MULTI),
    "SVC": Case(svm.SVC(), MULTI),
    "SVC, binary": Case(svm.SVC(), NAMED_BINARY, layout=np.negative),
    "SVC with probabilities": Case(svm.SVC(probability=True), NAMED_MULTI),
    "SVC with probabilities, binary, linear": Case(svm.SVC(kernel="linear", probability=True), BINARY),
    "NuSVC, polynomial": Case(svm.NuSVC(nu=0.6, kernel="poly", coef0=1, probability=True), BINARY),
    "SVR": Case(svm.SVR(), REAL),
    "SVR, sigmoid": Case(svm.SVR(kernel="sigmoid", gamma=0.01, C=0.3), REAL),
    "one-class SVM": Case(svm.OneClassSVM(nu=0.2), REAL),
}

PREPARATION = {
    "standard scaler, NaNs": Case(preprocessing.StandardScaler(), NAN_REAL),
    "robust scaler": Case(preprocessing.RobustScaler(), REAL),
    "min-max scaler": Case(preprocessing.MinMaxScaler(), REAL),
    "max-abs scaler, integers": Case(preprocessing.MaxAbsScaler(), numbers(counts=True, dtype=np.int64)),
    "imputer": Case(impute.SimpleImputer(), NAN_REAL),
    "imputer of twos": Case(impute.SimpleImputer(missing_values=2.0), numbers(counts=True)),
    "L1 normalizer": Case(preprocessing.Normalizer("l1"), REAL),
    "L2 normalizer": Case(preprocessing.Normalizer("l2"), REAL),
    "max normalizer": Case(preprocessing.Normalizer("max"), REAL, runtime_differs=True),
    "binarizer": Case(preprocessing.Binarizer(threshold=0.3), REAL),
    "bins": Case(preprocessing.KBinsDiscretizer(encode="onehot-dense", strategy="uniform"), REAL),
    "polynomial features": Case(preprocessing.PolynomialFeatures(), REAL),
    "one-hot strings": Case(preprocessing.OneHotEncoder(handle_unknown="ignore"), words),
    "one-hot integers": Case(
        preprocessing.OneHotEncoder(handle_unknown="ignore"), numbers(counts=True, dtype=np.int64)
    ),
    "ordinal strings before a tree": Case(
        make_pipeline(
            preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
            tree.DecisionTreeClassifier(),
        ),
        words,
    ),
    "feature selection": Case(make_pipeline(feature_selection.SelectKBest(k=3), logistic()), MULTI),
    "feature union": Case(make_union(preprocessing.StandardScaler(), decomposition.PCA(2)), REAL),
    "columns by position, NaNs": Case(
        make_pipeline(
            compose.make_column_transformer((preprocessing.StandardScaler(), [4, 0]), ("passthrough", [2])),
            impute.SimpleImputer(),
            logistic(),
        ),
        NAN_MULTI,
    ),
    "columns by name, with strings and NaNs": Case(
        make_pipeline(
            compose.make_column_transformer(
                (make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()), ["age", "income"]),
                (preprocessing.OneHotEncoder(drop="first"), ["city"]),
                (preprocessing.OrdinalEncoder(), ["plan"]),
            ),
            logistic(),
        ),
        customers,
    ),
}

TENSORS = {
    "perceptrons": Case(neural_network.MLPClassifier((12,), max_iter=20), NAMED_MULTI),
    "perceptrons, binary": Case(neural_network.MLPClassifier((12, 5), "tanh", max_iter=20), BINARY),
    "perceptron regressor": Case(neural_network.MLPRegressor(hidden_layer_sizes=(12,), max_iter=20), REAL),
    "Gaussian naive Bayes": Case(naive_bayes.GaussianNB(), MULTI),
    "multinomial naive Bayes": Case(naive_bayes.MultinomialNB(), numbers(3, counts=True, named=True)),
    "Bernoulli naive Bayes": Case(naive_bayes.BernoulliNB(), BINARY),
    "SGD": Case(linear_model.SGDClassifier("log_loss", alpha=0.1), MULTI),
    "SGD, binary, modified Huber": Case(linear_model.SGDClassifier("modified_huber", alpha=0.1), BINARY),
    "PCA": Case(decomposition.PCA(3, whiten=True), REAL),
    "k-means": Case(cluster.KMeans(3, n_init=1), REAL),
    "Gaussian mixture": Case(mixture.GaussianMixture(2), REAL),
    "AdaBoost": Case(ensemble.AdaBoostClassifier(n_estimators=5), MULTI),
    "AdaBoost regressor": Case(ensemble.AdaBoostRegressor(n_estimators=5), REAL),
    "bagging": Case(ensemble.BaggingClassifier(n_estimators=3, max_features=4), NAMED_BINARY),
    "voting": Case(
        ensemble.VotingClassifier([("a", logistic()), ("b", forest())], voting="soft", flatten_transform=False), MULTI
    ),
    "stacking": Case(ensemble.StackingClassifier([("a", logistic()), ("b", forest(n_estimators=3))], cv=2), MULTI),
    "calibration": Case(calibration.CalibratedClassifierCV(svm.LinearSVC(), cv=2), MULTI),
    "one against the rest": Case(multiclass.OneVsRestClassifier(logistic()), NAMED_MULTI),
    "neighbours": Case(neighbors.KNeighborsClassifier(), NAMED_MULTI),
    "neighbours, binary, by distance": Case(
        neighbors.KNeighborsClassifier(weights="distance"), BINARY, converter_differs=True
    ),
    "neighbours regressor": Case(neighbors.KNeighborsRegressor(3), REAL),
    "neighbours through CDist": Case(
        neighbors.KNeighborsRegressor(3), REAL, {neighbors.KNeighborsRegressor: {"optim": "cdist"}}
    ),
}

# ONNX Runtime needs the locale that a file names, and by default en_US, to be installed.
LOCALE = {"locale": "C.UTF-8"}

TEXT = {
    "word counts": Case(CountVectorizer(), ENGLISH, {CountVectorizer: LOCALE}),
    "TF-IDF of pairs before logistic": Case(
        make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), logistic()), ENGLISH, {TfidfVectorizer: LOCALE}
    ),
    "TF-IDF, cased and binary": Case(TfidfVectorizer(lowercase=False, norm="l1", binary=True), ENGLISH),
    "TF-IDF by separators": Case(
        TfidfVectorizer(), ENGLISH, {TfidfVectorizer: {"separators": [" ", "[.,\n]"]} | LOCALE}
    ),
    "TF-IDF of Unicode letters": Case(
        make_pipeline(TfidfVectorizer(token_pattern="[^ ,.\n]+", lowercase=False), naive_bayes.MultinomialNB()), WORLDLY
    ),
    "TF-IDF of Unicode words": Case(
        make_pipeline(TfidfVectorizer(), logistic()),
        WORLDLY,
        {TfidfVectorizer: {"tokenexp": r"\b\w\w+\b"} | LOCALE},
        runtime_differs=True,
    ),
}

CASES = TREES | LINEAR | PREPARATION | TENSORS | TEXT

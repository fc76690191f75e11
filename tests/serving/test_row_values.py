"""A saved model stores no rare label and no feature row, or else says so in its manifest."""

import re
import warnings
import zipfile
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import tabstudy
from tabstudy.core import filesystem, paths
from tabstudy.core.dataset import Dataset
from tabstudy.core.runs import Recipe
from tabstudy.core.table import read_parquet, write_parquet
from tabstudy.features.sets import STEPS
from tabstudy.modeling.row_values import clear_per_row_attributes, find_disclosures
from tabstudy.modeling.single import fit_model
from tabstudy.modeling.sizing import resolve_params
from tabstudy.serving import digests, reference
from tests.support import (
    ROOT,
    evaluate_frame,
    generate_frame,
    make_model_config,
    make_recipe,
    prepare_frame,
)

ROW_COUNT = 300
LINEUP_MODELS = sorted(
    {
        name
        for path in (ROOT / "conf/lineup").glob("*.yaml")
        for name in re.findall(r"/model@models\.\w+: (\w+)", path.read_text())
    }
)
# Two alphabets that no other cell uses, so that no character n-gram of a secret is frequent.
SECRETS, OTHER_SECRETS = (
    ["".join(chr(start + 4 * index + offset) for offset in range(4)) for index in range(12)]
    for start in (0x4E00, 0x5E00)
)
ALL_STEPS = {
    "crosses": {"columns": ["shop", "week", "kind", "a"]},
    "target": {"columns": ["shop", "kind", "b"]},
    "arithmetic": {"columns": ["a", "b"]},
    "flag": {"columns": ["a"]},
    "log": {"columns": ["b"], "keep": True},
    "ratio": {"columns": ["a"], "over": "b", "name": "ratio"},
    "formula": {"formula": "a + b", "name": "sum"},
    "buckets": {"columns": ["a"]},
    "clip": {"columns": ["a"]},
    "polynomial": {"columns": ["a", "b"]},
    "pca": {"columns": ["a", "b"], "keep": True},
    "kmeans": {"columns": ["a", "b"], "k": 2},
    "impute": {"columns": ["kind", "nickname"]},
    "rare": {"columns": ["kind"], "share": 0.001},
    "ordinal": {"columns": ["nickname"]},
    "words": {"keep": True},
    "shape": {},
    "tfidf": {"folds": 2, "topics": 2},
    "history": {},
    "drop": {"columns": ["sum"]},
    "select": {"columns": ["*"]},
}


def make_frame(secrets=SECRETS):
    """Return a regression table in which each secret is a label and a word of 1 to 4 rows."""
    random = np.random.RandomState(0)
    frame = generate_frame(classes=0, rows=ROW_COUNT)
    shop, week = random.randint(4, size=(2, ROW_COUNT))
    frame = frame.assign(shop=[f"shop {index}" for index in shop], week=week, nickname=None)
    frame["y"] += 6 * ((shop + week) % 2)
    frame["note"] = random.choice(["paid on time", "late again", "no reply"], ROW_COUNT)
    for index, secret in enumerate(secrets):
        rows = np.arange(1 + index % 4) + 10 * index
        frame.loc[rows, ["kind", "shop", "nickname"]] = secret
        frame.loc[rows, "note"] += f" {secret}"
    return frame


def evaluate_lineup_models(frame):
    """Evaluate each model of the line-ups with text steps, and `linear` with every step."""
    types = dict.fromkeys(("a", "b", "week", "y"), "number") | {"note": "text"}
    columns = dict.fromkeys(frame, "category") | types
    dataset = Dataset(source="local", files={"train": "t.csv"}, columns=columns)
    steps = {kind: {"kind": kind, **options} for kind, options in ALL_STEPS.items()}
    features = {"raw": {kind: steps[kind] for kind in ("target", "tfidf")}, "all": steps}
    short_fits = {"n_estimators": 5, "iterations": 5, "max_iter": 3, "oob_score": False}
    models = {
        name: make_model_config(
            name, **{k: v for k, v in short_fits.items() if k in make_model_config(name).params}
        )
        for name in [*LINEUP_MODELS, "knn"]
    }
    models["linear"] = make_model_config("linear").model_copy(update={"features": "all"})
    with patch("tests.support.make_dataset_config", return_value=dataset):
        return evaluate_frame(frame, models=models, features=features, split={"folds": 2})


@pytest.fixture(scope="module")
def study():
    return evaluate_lineup_models(make_frame())


@pytest.fixture(scope="module")
def renamed_study():
    return evaluate_lineup_models(make_frame(OTHER_SECRETS))


@pytest.fixture(scope="module", params=LINEUP_MODELS)
def model_name(request):
    return request.param


@pytest.fixture(scope="module")
def model_directory(study, model_name):
    return study.saved(model_name)


def read_contents(directory):
    """Return the decompressed bytes of each file, and of each member of an archive."""
    contents = {path.name: path.read_bytes() for path in directory.iterdir()}
    with zipfile.ZipFile(directory / paths.MODEL) as archive:
        contents |= {name: archive.read(name) for name in archive.namelist()}
    frame, metadata = read_parquet(directory / reference.FILE)
    return contents | {"reference": frame.to_numpy().tobytes() + str(metadata).encode()}


def find_files(directory, labels):
    """Return the files that hold any of these labels, in UTF-8, a NumPy array or JSON."""
    encodings = ("utf-8", "utf-32-le", "unicode_escape")
    patterns = [label.encode(encoding) for label in labels for encoding in encodings]
    contents = read_contents(directory)
    return [name for name, data in contents.items() if any(p in data for p in patterns)]


def count_stored_rows(study, directory):
    """Count the rows, of the first 30, whose `a` and `b` are both stored, raw or encoded."""
    predictor, rows = tabstudy.load(directory).predictor, study.table.features[:30]
    encoded = getattr(predictor, "inner", predictor).features.transform(rows)[:, :2]
    data = b"".join(read_contents(directory).values())

    def is_stored(number):
        patterns = np.float64(number).tobytes(), np.float32(number).tobytes(), b"%.12r" % number
        return any(pattern in data for pattern in patterns)

    matrices = rows[["a", "b"]].fillna(np.pi).to_numpy(), encoded
    return max(sum(all(map(is_stored, row)) for row in matrix.tolist()) for matrix in matrices)


def read_row_values(directory):
    return filesystem.read_json(directory / paths.METADATA)["single_row_values"]


def test_every_step_is_covered():
    assert set(ALL_STEPS) == set(STEPS)


def test_no_file_has_a_rare_label(model_directory):
    assert find_files(model_directory, ["green"])
    assert find_files(model_directory, SECRETS) == []


def test_no_byte_depends_on_a_rare_label(model_directory, renamed_study, model_name):
    """This rules out hashes of the labels too."""
    assert read_contents(model_directory) == read_contents(renamed_study.saved(model_name))


def test_no_file_has_a_feature_row(study, model_directory):
    """A column's quantiles and cuts are stored, so a few rows match in both columns by chance."""
    assert count_stored_rows(study, model_directory) <= 3
    assert read_row_values(model_directory)["features"] == []


def test_knn_rows_are_disclosed(study):
    directory = study.saved("knn")
    assert count_stored_rows(study, directory) == 30
    assert "KNeighborsRegressor" in read_row_values(directory)["features"][0]


def test_fixture_produces_a_cross(study):
    predictor = tabstudy.load(study.saved("linear")).predictor
    assert ["shop", "week"] in predictor.inner.features.steps["crosses"].crosses_


def test_scoring_pools_labels_as_training_does(study, model_directory):
    champion = tabstudy.load(model_directory)
    frame = make_frame()
    frame["kind"] = frame["kind"].str.upper()
    with warnings.catch_warnings(action="error"):
        predicted = champion.predict(frame), champion.predict(frame[:1])
    expected = champion.predictor.predict_scores(study.table.features)[:, 0]
    np.testing.assert_allclose(np.concatenate(predicted), [*expected, expected[0]], atol=1e-6)


def test_many_new_labels_still_get_a_note(study):
    with pytest.warns(UserWarning, match='"kind" are unseen or rare categories'):
        tabstudy.load(study.saved("tree")).predict(make_frame().assign(kind="new"))


def test_label_frequency_includes_test_rows():
    frame = generate_frame()
    train_indices, test_indices = prepare_frame(frame)[0].build_test_split()
    frame.loc[[*train_indices[:3], *test_indices[:2]], "kind"] = "Teal"
    assert "Teal" in prepare_frame(frame)[1].levels["kind"]


def make_panel():
    frame = generate_frame(classes=0)
    return frame.assign(who=(np.arange(400) % 20).astype(str), month=np.arange(400) // 20)


def test_history_does_not_make_a_label_frequent():
    frame = make_panel()
    frame.loc[frame["who"] == "0", "kind"] = None
    frame.loc[0, "kind"] = SECRETS[0]
    settings = {"group": "who", "time": "month", "history": ["kind"]}
    study = evaluate_frame(frame, ["who"], features={"raw": {"h": {"kind": "history"}}}, **settings)
    assert find_files(study.saved("tree"), SECRETS) == []


def test_lag_targets_are_disclosed():
    settings = {"group": "who", "time": "month", "split": {"by": "time"}, "lags": {"horizon": 1}}
    study = evaluate_frame(make_panel(), ["who"], **settings)
    assert "past.parquet" in read_row_values(study.saved("tree"))["targets"][0]


@pytest.mark.parametrize(
    ("name", "params", "step", "expected"),
    [
        ("kernel", {}, None, ("features", "Nystroem")),
        ("bagging", {"estimator": {"_target_": "sklearn.svm.SVC"}}, None, ("features", "SVC")),
        ("extra_trees", {"min_samples_leaf": 1}, None, ("targets", "ExtraTreeClassifier")),
        ("tree", {}, {"kind": "sklearn.preprocessing.OneHotEncoder"}, ("features", "OneHot")),
        ("tree", {}, {"kind": "kmeans", "k": 80}, ("features", "kmeans")),
        ("logistic_ovr", {}, {"kind": "sklearn.preprocessing.StandardScaler"}, None),
        ("svm", {}, None, None),
    ],
)
def test_parts_that_store_row_values_are_disclosed(name, params, step, expected):
    table = prepare_frame(generate_frame(rows=300))[0]
    settings = make_recipe(name, steps={"step": step} if step else None, **params)
    disclosures = set(find_disclosures(fit_model(table, resolve_params(settings, table)).predictor))
    assert [kind for kind, _ in disclosures] == ([expected[0]] if expected else [])
    assert all(expected[1] in sentence for _, sentence in disclosures)


def test_clearing_per_row_arrays_keeps_scores():
    table = prepare_frame(generate_frame(classes=0))[0]
    table = replace(table, rows=table.rows.assign(weight=np.linspace(0.5, 1.5, len(table))))
    predictor = fit_model(
        table, Recipe(model=make_model_config("forest", n_estimators=30))
    ).predictor
    expected = predictor.predict_scores(table.features)
    clear_per_row_attributes(predictor)
    attributes = vars(predictor.inner.estimator.estimator).values()
    assert not any(
        np.shape(value) == (len(table),) for value in attributes if isinstance(value, np.ndarray)
    )
    np.testing.assert_array_equal(predictor.predict_scores(table.features), expected)


def test_text_digests_use_frequent_words():
    texts = pd.Series(["good app", "poor app", None] * 5 + ["Ada's app", "Bob's app"], dtype="str")
    frame = pd.DataFrame({"text": pd.concat([texts[:4], texts[4:]])})  # in two Arrow chunks
    vocabularies = digests.learn_vocabularies(frame)
    actual = digests.hash_rows(frame, np.zeros(17), vocabularies)
    assert pd.factorize(actual)[0].tolist() == [0, 1, 2] * 5 + [3, 3]
    assert digests.hash_rows(frame[7:8], np.zeros(1), vocabularies) == actual[7]


def test_format_2_digests_still_match(tmp_path):
    digest = 4407082542616871499  # what 36af720 stored for this row and a target of 1
    row = pd.DataFrame({"a": [1.5], "kind": pd.Categorical(["red"]), "note": ["late again"]})
    profile = read_parquet(ROOT / "tests/formats/2/linear_2" / reference.FILE)[1]
    profile["columns"] = {name: {} for name in row}
    fitted = pd.DataFrame({"values": [digest] * 2, "key": [7, 8]}, dtype=np.uint64)
    write_parquet(tmp_path / reference.FILE, fitted, profile)
    actual = reference.Reference.load(tmp_path, "The model").was_fitted_on(
        pd.concat([row] * 3), np.array([1, 1, 0]), np.array([7, 9, 7], np.uint64)
    )
    assert actual.tolist() == [True, False, False]

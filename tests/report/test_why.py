"""Topics that inspect models, and complete reports on arbitrary estimators."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import silhouette_score
from sklearn.tree import DecisionTreeRegressor

from tabstudy.core import filesystem
from tabstudy.core.settings import Model
from tabstudy.modeling import inspection
from tabstudy.modeling.inspection import Split
from tabstudy.report import contents
from tabstudy.report.pages import render_study_page
from tabstudy.report.topics import clusters, coefficients, permutation, trees
from tests.report.cases import build_evidence, build_panels_by_name
from tests.support import generate_frame, make_model_config

pytestmark = pytest.mark.usefixtures("refit_in_process")


def make_linear_frame(row_count=2_000):
    frame = pd.DataFrame(
        np.random.RandomState(0).randn(row_count, 3) * [1, 10, 1], columns=list("abc")
    )
    return frame.assign(y=frame["a"] - 0.3 * frame["b"] + np.random.RandomState(1).randn(row_count))


@pytest.fixture(scope="module")
def linear_evidence():
    models = {"linear": make_model_config("ridge", alpha=1e-9)}
    return build_evidence(make_linear_frame(), models=models, champion="linear")


def test_coefficients_match_linear_regression(linear_evidence):
    inputs = linear_evidence
    train = inputs.table.train
    expected = LinearRegression().fit(train.features, train.target).coef_ * train.features.std(
        ddof=0
    )
    result = build_panels_by_name(coefficients, inputs)["coefficients"]
    assert list(result.table["coefficient"]) == pytest.approx(list(expected[["b", "a", "c"]]))
    assert result.finding.endswith("lowering y.")


def test_permutation_importance_matches_theory(linear_evidence):
    # Shuffling a term adds twice its variance to the squared error, and y's variance is 11.
    result = build_panels_by_name(permutation, linear_evidence)["permutation"]
    assert list(result.table["loss"]) == pytest.approx([18 / 11, 2 / 11, 0], abs=0.1)
    assert "relies most on b" in result.finding
    assert "about as much" not in result.finding


def test_tied_importances_are_reported():
    table = pd.DataFrame({"column": ["a", "b"], "loss": [0.02, 0.01], "most": [0.03, 0.02]})
    assert "about as much on b" in permutation.describe_importances(
        "m", "r2", table.assign(least=0.01), 1
    )
    assert "No column stands out" in permutation.describe_importances(
        "m", "r2", table.assign(least=-0.01), 1
    )


def test_largest_coefficient_covers_all_classes():
    frame = make_linear_frame().assign(
        y=lambda rows: np.select([rows["a"] > 0.5, rows["y"] > 0], ["p", "q"], "r")
    )
    result = build_panels_by_name(
        coefficients, build_evidence(frame, models={"linear": make_model_config("logistic")})
    )
    assert result["coefficients"].finding.startswith("a has the largest weight")
    assert result["coefficients"].finding.endswith("towards p.")


FOREST_PARAMS = {"n_estimators": 20, "min_samples_leaf": 5, "max_features": "sqrt"}


@pytest.fixture(scope="module")
def tree_study():
    """The tree panels, with the training features and target."""
    models = {
        "tree": make_model_config("tree"),
        "forest": make_model_config("forest", **FOREST_PARAMS),
    }
    inputs = build_evidence(make_linear_frame(600), models=models)
    return (
        build_panels_by_name(trees, inputs),
        inputs.table.train.features,
        inputs.table.train.target,
    )


def test_forest_panels_match_scikit_learn(tree_study):
    result, rows, target = tree_study
    forest = RandomForestRegressor(**FOREST_PARAMS, oob_score=True, random_state=0).fit(
        rows, target
    )
    shares = result["impurity"].table.query("model == 'forest'").set_index("feature")["share"]
    assert list(shares[list("abc")]) == pytest.approx(forest.feature_importances_)
    assert result["out_of_bag"].table["out_of_bag"][0] == pytest.approx(forest.oob_score_)


def test_pruning_path_matches_scikit_learn(tree_study):
    result, rows, target = tree_study
    tree = DecisionTreeRegressor(max_depth=8, min_samples_leaf=20, random_state=0).fit(rows, target)
    assert result["pruning"].table["alpha"].max() == pytest.approx(
        tree.cost_complexity_pruning_path(rows, target).ccp_alphas[-1]
    )


def test_tree_conditions_select_node_rows(tree_study):
    result, rows, target = tree_study
    nodes = result["tree"].table.set_index("place")
    for heap_index in nodes.index[1:]:
        path = [
            nodes["condition"][heap_index >> level] for level in range(heap_index.bit_length() - 1)
        ]
        in_node = rows.eval(" and ".join(path).replace("≤", "<="))
        assert nodes["rows"][heap_index] == in_node.sum()
        assert float(nodes["predicts"][heap_index]) == pytest.approx(
            target[in_node].mean(), abs=0.001
        )


def test_categorical_split_uses_shorter_side():
    roles = ["Husband", "Lodger", "Own-child", "Relative", "Unmarried", "Wife"]
    column = pd.Series(roles * 5, dtype="category")
    assert trees.describe_conditions(
        Split("role", left=(*roles[:5], None), right=("Wife",)), column
    ) == (
        "role is not Wife",
        "role is Wife",
    )


def test_categorical_split_mentions_missing():
    roles = ["Husband", "Lodger", "Own-child", "Relative", "Unmarried", "Wife"]
    with_missing = pd.Series([*roles * 5, None], dtype="category")
    split = Split("role", left=("Husband", None), right=tuple(roles[1:]))
    assert trees.describe_conditions(split, with_missing) == (
        "role is Husband or missing",
        "role is none of Husband or missing",
    )


def test_missing_values_follow_one_branch():
    frame = make_linear_frame()[["b", "y"]].assign(
        b=lambda rows: rows["b"].mask(rows.index % 10 == 0)
    )
    nodes = build_panels_by_name(trees, build_evidence(frame))["tree"].table
    missing_nodes = nodes["place"][nodes["condition"].str.contains("missing")]
    assert [heap_index.bit_length() for heap_index in missing_nodes] == [2, 3, 4]


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_booster_gain_names_derived_column(name):
    frame = generate_frame(0, rows=1_000).assign(
        y=lambda rows: 0.1 * rows["y"] + 5 * (rows["kind"] == "red")
    )
    steps = {"raw": {"means": {"kind": "target", "columns": ["kind"], "keep": False}}}
    inputs = build_evidence(
        frame, models={name: make_model_config(name, n_estimators=5)}, features=steps
    )
    result = build_panels_by_name(trees, inputs)["impurity"]
    assert result.finding.startswith("kind_target accounts for")
    assert result.table["share"][0] > 0.95
    assert result.terms == {
        "kind_target": "the mean target of other training rows with the same kind"
    }


def test_clusters_match_generated_blobs():
    rng, blob = np.random.RandomState(0), np.arange(600) % 3
    frame = pd.DataFrame(np.eye(3)[blob] * 10 + rng.randn(600, 3), columns=list("abc"))
    steps = {"raw": {"groups": {"kind": "kmeans", "k": 3}}}
    inputs = build_evidence(frame.assign(y=blob + rng.randn(600)), features=steps)
    result, rows = build_panels_by_name(clusters, inputs), inputs.table.train.features
    true_clusters = blob[inputs.table.train.rows["row"]]
    means = pd.Series(inputs.table.train.target).groupby(true_clusters).mean()
    choice = result["cluster_choice"].table.set_index("k").loc[3]
    assert "tidiest at k = 3" in result["cluster_choice"].finding
    assert choice["silhouette"] == pytest.approx(silhouette_score(rows / rows.std(), true_clusters))
    assert choice["separation"] == pytest.approx(np.ptp(means))
    profile = result["cluster_profile"].table
    assert list(profile["target"]) == pytest.approx(list(means))
    assert list(profile["mean a"]) == pytest.approx(list(rows["a"].groupby(true_clusters).mean()))
    assert list(profile["rows"]) == list(np.bincount(true_clusters))
    assert "holds 100.0%" in result["cluster_view"].finding
    assert result["cluster_view"].table["rows"].min() >= 5


def build_model_settings(path, encoding="onehot", **params):
    return Model(classifier=path, encoding=encoding, params=params)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:.*`booster=gblinear` is deprecated")
def test_report_accepts_any_estimator():
    linear, tree = (
        {"_target_": "sklearn.linear_model.LogisticRegression"},
        {"_target_": "sklearn.tree.DecisionTreeClassifier"},
    )
    members = [["linear", linear], ["tree", tree]]
    scaled = [["scale", {"_target_": "sklearn.preprocessing.StandardScaler"}], ["last", linear]]
    models = {
        "mlp": make_model_config("mlp", hidden_layer_sizes=[4], max_iter=3),
        "catboost": make_model_config("catboost", iterations=5),
        "calibrated": build_model_settings(
            "sklearn.calibration.CalibratedClassifierCV", estimator=linear, cv=2
        ),
        "pipeline": build_model_settings("sklearn.pipeline.Pipeline", steps=scaled),
        "voting": build_model_settings("sklearn.ensemble.VotingClassifier", estimators=members),
        "stacking": build_model_settings(
            "sklearn.ensemble.StackingClassifier", estimators=members, cv=2
        ),
        "pairwise": build_model_settings("sklearn.svm.SVC", kernel="linear"),
        "bagging": make_model_config("bagging", n_estimators=3, oob_score=False),
        "gblinear": build_model_settings(
            "xgboost.XGBClassifier", booster="gblinear", n_estimators=3
        ),
        "histogram": build_model_settings(
            "sklearn.ensemble.HistGradientBoostingClassifier", max_iter=3
        ),
    }
    inputs = build_evidence(generate_frame(3), models=models, split={"folds": 2})
    result = {
        panel.name: panel
        for part in contents.build_report(inputs).sections.values()
        for panel in part
    }
    assert set(result["folds"].table["model"]) >= set(models)
    # A pairwise SVM has three rows of weights for three classes, but they are not the classes'.
    assert "coefficients" not in result
    assert all(
        inspection.compute_split_gains(single) is None
        for single in inputs.single_predictors.values()
    )


def test_rare_labels_are_not_disclosed(tmp_path):
    frame = generate_frame(0)
    is_rare = frame.index % 100 == 1
    frame.loc[is_rare, ["kind", "y"]] = ["Zebedee", 40]
    frame.loc[frame.index % 100 == 2, ["kind", "y"]] = ["Zebedee Junior", 40]
    onehot = {"kind": "sklearn.preprocessing.OneHotEncoder", "handle_unknown": "ignore"}
    stump = make_model_config("tree", min_samples_leaf=1, max_depth=2)
    inputs = build_evidence(
        frame,
        features={"raw": {}, "named": {"onehot": onehot | {"columns": ["kind"]}}},
        models={"tree": stump, "linear": make_model_config("ridge")}
        | {"named": stump.model_copy(update={"features": "named"})},
        report={"subgroups": ["kind"], "categories": ["kind"], "pairs": [["kind", "a"]]},
    )
    for champion in ("tree", "named"):  # the tree that is shown is the first in rank
        evaluation = replace(inputs.evaluation, champion=champion)
        report = contents.build_report(replace(inputs, evaluation=evaluation))
        with filesystem.write_directory_atomically(tmp_path / champion) as directory:
            contents.save_report(report, directory)
        files = [path.read_text() for path in (tmp_path / champion).rglob("*.*")]
        assert "a rare value" in "".join(files) or "a rare feature" in "".join(files)
        assert "green" in render_study_page(report)
        assert "Zebedee" not in "".join([*files, render_study_page(report)])

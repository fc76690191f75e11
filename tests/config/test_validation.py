import pytest

from tabstudy.config.composition import compose_params
from tabstudy.config.validation import validate_settings
from tabstudy.core import paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.core.settings import Settings
from tests.support import (
    ROOT,
    generate_frame,
    make_dataset_config,
    make_model_config,
    make_study_config,
)

ADULT = "studies.adult"
LIGHTGBM = f"{ADULT}.models.lightgbm"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """An empty repository, to hold the record of the checks that have passed."""
    return Repository(tmp_path_factory.mktemp("validation"))


def validate_overrides(repository, *overrides):
    """Return the examples' settings with `overrides`, after validating them."""
    settings = compose_params(ROOT / paths.CONF, overrides).settings
    validate_settings(repository, settings)
    return settings


@pytest.mark.parametrize(
    ("override", "expected_fragments"),
    [
        (f"+{LIGHTGBM}.params.learning_rat=0.1", ["learning_rat", '"learning_rate"', LIGHTGBM]),
        (f"{LIGHTGBM}.params.num_leafs=4", ["num_leafs", '"num_leaves"']),
        (f"+{LIGHTGBM}.params.eta=0.1", ["learning_rate and eta"]),
        (f"+{ADULT}.models.xgboost.params.max_dept=3", ["max_dept", '"max_depth"']),
        (f"+{ADULT}.models.tree.search={{space:{{max_deph:[1]}}}}", ["max_deph", '"max_depth"']),
        (f"+{ADULT}.models.tree.early_stopping=5", ["early_stopping is for"]),
        (f"+{ADULT}.models.xgboost.params.eta=0.1", ["learning_rate and eta"]),
        (f"+{LIGHTGBM}.params.application=lambdarank", [LIGHTGBM, '"lambdarank"', '"binary"']),
        (f"+{LIGHTGBM}.params.top_rate=0.3", [LIGHTGBM, "top_rate", "goss"]),
        ("+studies.credit.models.lightgbm.params.is_unbalance=true", ["is_unbalance"]),
        ("+seed=1", ['unknown key "seed"']),
        (f"{ADULT}.metrics=[cost]", ["cost needs decision.costs"]),
        (f"+{ADULT}.monotone={{capital-gain:increasing}}", ["step amounts", "not monotone"]),
        ("studies.adult.transform=log", ["numeric target"]),
        (f"+{ADULT}.split.fold=3", ['"fold"', '"folds"']),
        (f"{ADULT}.split.by=groups", ['"groups"', '"group"']),
        (f"{ADULT}.metrics=[roc_aux]", ["roc_aux", '"roc_auc"']),
        ("studies.credit.metrics=[recall_poor]", ['"recall_Poor"']),
        ("+studies.credit.decision.weights.Por=2", ['"Poor"']),
        (f"{ADULT}.drop=[capital_gain]", ["capital_gain", '"capital-gain"']),
        (f"{ADULT}.champion=lightgmb", ['"lightgbm"']),
        (f"{LIGHTGBM}.features=amount", ['"amounts"']),
        ("studies.savings.features.engineered.logs.columns=[Incom]", ["step logs", '"Income"']),
        ("+studies.savings.features.engineered.clusters.kk=3", ['"kk"', '"k"']),
        ("studies.savings.features.engineered.clusters.k=many", ["step clusters", "many"]),
        ("+model@studies.savings.models.svm=svm", ["no regressor"]),
        ("+model@studies.adult.models.x$y=tree", ["cannot be a name"]),
        ("datasets.adult.files.train=../../outside", ["files.train"]),
    ],
)
def test_error_names_invalid_setting(repository, override, expected_fragments):
    with pytest.raises(TabstudyError) as error:
        validate_overrides(repository, override)
    assert [fragment for fragment in expected_fragments if fragment not in str(error.value)] == []


@pytest.mark.parametrize(
    "override",
    [
        "+preset=published",
        "split@studies.credit=time",
        "+model@studies.adult.models.knn=knn",
        "~studies.savings.features.engineered.pca",
        "studies.adult.drop=[capital-gain]",
    ],
)
def test_documented_override_is_valid(repository, override):
    assert validate_overrides(repository, override) != validate_overrides(repository)


@pytest.mark.parametrize(
    ("params", "name", "valid", "invalid"),
    [
        ({"sampling_method": "gradient_based"}, "subsample", 0.5, 1),
        ({"tree_method": "exact"}, "max_bin", 256, 64),
        ({"skip_drop": 0.5}, "rate_drop", 0.1, 0),
    ],
)
def test_cache_distinguishes_relevant_numbers(repository, params, name, valid, invalid):
    def validate_value(value):
        study = make_study_config(
            generate_frame(),
            models={"xgb": make_model_config("xgboost", **params, **{name: value})},
        )
        settings = Settings(
            datasets={"t": make_dataset_config(generate_frame())}, studies={"t": study}
        )
        validate_settings(repository, settings)

    validate_value(valid)
    with pytest.raises(TabstudyError, match="only with"):
        validate_value(invalid)


def test_weights_need_model_support(repository):
    weight_override = f"{ADULT}.weight=hours-per-week"
    validate_overrides(repository, weight_override)
    with pytest.raises(TabstudyError, match="models.knn: KNeighborsClassifier cannot take"):
        validate_overrides(repository, weight_override, "+model@studies.adult.models.knn=knn")

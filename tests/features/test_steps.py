import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import TargetEncoder

from tabstudy.core.errors import ConfigError
from tabstudy.features.sets import Features, build_step
from tests.features.tables import make_table
from tests.support import generate_frame, prepare_frame

TRAIN = pd.DataFrame(
    {"a": [0.0, 1, 2, 3, 100], "b": [1.0, 1, 2, 0, np.nan], "c": pd.Categorical(list("xxxyz"))}
)
SUBJECTS = np.random.RandomState(0).randint(2, size=200)
NOISE = np.random.RandomState(2).randn(200)
NEW = pd.DataFrame({"a": [3.0, 50], "b": [2.0, np.nan], "c": pd.Categorical(["x", "new"])})


def apply_step(settings):
    step = build_step(settings)
    frame = pd.concat([TRAIN] * 5, ignore_index=True)  # so that no label is pooled
    step.fit_transform(frame, make_table(frame))
    return step.transform(NEW)


@pytest.mark.parametrize(
    ("settings", "column", "expected"),
    [
        ({"kind": "flag", "columns": ["b"]}, "b>0", [1, np.nan]),
        ({"kind": "log", "columns": ["a"]}, "log_a", np.log([4, 51])),
        ({"kind": "ratio", "columns": ["a", "b"], "over": "b", "name": "r"}, "r", [2.5, np.nan]),
        (
            {"kind": "buckets", "columns": ["a"], "edges": [3]},
            "a_bucket",
            ["(-inf, 3]", "(3, inf]"],
        ),
        ({"kind": "buckets", "columns": ["a"], "bins": 2}, "a_bucket", ["(2, inf]", "(2, inf]"]),
        ({"kind": "formula", "formula": "-`a` / (b + 1) ** 2", "name": "f"}, "f", [-1 / 3, np.nan]),
        ({"kind": "formula", "formula": "max(log(a - 3), 1)", "name": "f"}, "f", [1, np.log(47)]),
        ({"kind": "sklearn.preprocessing.MinMaxScaler", "feature_range": [0, 10]}, "a", [0.3, 5]),
        ({"kind": "clip"}, "a", [3, 6]),
        ({"kind": "polynomial"}, "a b", [6, 50]),
        ({"kind": "impute"}, "b", [2, 1]),
        ({"kind": "rare", "share": 0.3}, "c", ["x", "(rare)"]),
        ({"kind": "ordinal"}, "c", [0, np.nan]),
    ],
)
def test_step_applies_fitted_state(settings, column, expected):
    outputs = apply_step(settings)[column]
    assert list(outputs) == pytest.approx(list(expected), nan_ok=True)


@pytest.mark.parametrize(
    ("settings", "columns"),
    [
        ({"kind": "drop", "columns": ["[ab]"]}, "c"),
        ({"kind": "select", "columns": ["a"]}, "a"),
        ({"kind": "pca", "components": 1, "name": "p"}, "c p_1"),
        (
            {"kind": "kmeans", "k": 1, "name": "k", "keep": False},
            "c k k_distance k_1_distance k_1_membership",
        ),
    ],
)
def test_output_names(settings, columns):
    assert list(apply_step(settings)) == columns.split()


@pytest.mark.parametrize(
    "formula", ["__import__('os').getcwd()", "a.real", "a[0]", "(lambda: a)()", "min(a)", "a +"]
)
def test_formula_rejects_non_arithmetic(formula):
    with pytest.raises(ConfigError, match="not arithmetic|cannot read"):
        apply_step({"kind": "formula", "formula": formula, "name": "f"})


@pytest.mark.parametrize("classes", ["", "pq", "pqr"])
def test_target_encoding_matches_sklearn(classes):
    random = np.random.RandomState(0)
    frame = pd.DataFrame({"c": pd.Categorical(random.choice(list("abcdef"), 60))})
    target = random.randint(len(classes), size=60) if classes else random.randn(60)
    step = build_step({"kind": "target", "keep": False})
    step.fit_transform(frame, make_table(frame, target, classes=classes))
    expected = TargetEncoder().fit(frame, target).transform(frame)
    np.testing.assert_allclose(pd.DataFrame(step.transform(frame)), expected)


FOLD_GROUPS = np.repeat(np.arange(50), 12)
GROUP_TARGET = np.random.RandomState(0).randint(2, size=50)[FOLD_GROUPS].astype(float)


def encode_group_names(kind, target, **split):
    """Return the out-of-fold estimates for a column that identifies each row's group."""
    names = pd.Series([f"{group:x}x{group * 7919}" for group in FOLD_GROUPS])
    frame = pd.DataFrame({"group": names.astype("category") if kind == "target" else names})
    step = build_step({"kind": kind, "keep": False})
    outputs = step.fit_transform(frame, make_table(frame, target, **split))
    return outputs[f"group_{step.suffix}"].to_numpy()


@pytest.mark.parametrize("kind", ["target", "tfidf"])
def test_no_leakage_within_fold_group(kind):
    ungrouped = encode_group_names(kind, GROUP_TARGET)
    grouped = encode_group_names(kind, GROUP_TARGET, fold_groups=FOLD_GROUPS)
    assert np.corrcoef(ungrouped, GROUP_TARGET)[0, 1] > 0.9
    assert np.corrcoef(grouped, GROUP_TARGET)[0, 1] < 0.2


@pytest.mark.parametrize("kind", ["target", "tfidf"])
def test_no_leakage_from_later_periods(kind):
    period = np.arange(600.0) % 4
    before = encode_group_names(kind, GROUP_TARGET, period=period)
    after = encode_group_names(kind, np.where(period < 2, GROUP_TARGET, 9), period=period)
    np.testing.assert_array_equal(before[period <= 2], after[period <= 2])
    assert (before != after)[period == 3].all()


def test_ngrams_generalize_to_unseen_words():
    random = np.random.RandomState(0)
    target = random.randint(2, size=300)
    noise = ["".join(random.choice(list("abcdefgh"), 6)) for _ in target]
    frame = pd.DataFrame(
        {"t": [f"{n} {['arrived', 'broken'][y]}" for n, y in zip(noise, target, strict=True)]}
    )
    step = build_step({"kind": "tfidf"})
    step.fit_transform(frame, make_table(frame, target, classes="pq"))
    estimates = step.transform(pd.DataFrame({"t": ["It broke", "arrives", None]}))["t_text"]
    assert estimates[0] > estimates[2] + 0.15 > estimates[1] + 0.3


def fit_topics(target):
    """Return the topics of texts about two subjects: from fit_transform, and from transform."""
    random = np.random.RandomState(1)
    words = [["oil", "canvas", "paint"], ["bronze", "cast", "marble"]]
    frame = pd.DataFrame({"t": [" ".join(random.choice(words[index], 4)) for index in SUBJECTS]})
    step = build_step({"kind": "tfidf", "topics": 2})
    fitted = pd.DataFrame(dict(step.fit_transform(frame, make_table(frame, target))))
    transformed = pd.DataFrame(step.transform(frame))
    return fitted.drop(columns="t_text"), transformed.drop(columns="t_text")


def test_topics_separate_subjects():
    topics, _ = fit_topics(NOISE)
    assert list(topics) == ["t (topic 1)", "t (topic 2)"]
    assert topics.corrwith(pd.Series(SUBJECTS)).abs().max() > 0.9


def test_topics_are_equal_in_fit_and_transform():
    pd.testing.assert_frame_equal(*fit_topics(NOISE))


def test_topics_ignore_target():
    pd.testing.assert_frame_equal(fit_topics(NOISE)[0], fit_topics(SUBJECTS.astype(float))[0])


@pytest.mark.parametrize("texts", [[None], [""], ["?"], ["the same"], ["a", None]])
@pytest.mark.parametrize("dtype", ["str", object])
def test_degenerate_texts_give_finite_outputs(texts, dtype):
    frame = pd.DataFrame({"t": pd.Series(texts * 20, dtype=dtype)})
    table = make_table(frame, np.arange(len(frame), dtype=float))
    for kind, count in {"tfidf": 9, "shape": 5}.items():
        outputs = build_step({"kind": kind, "keep": False}).fit_transform(frame, table)
        assert np.isfinite(list(outputs.values())).all(axis=1).sum() == count


def test_shape_counts_unicode_characters():
    frame = pd.DataFrame({"t": ["Éa 1€!Ωb", None]})
    outputs = build_step({"kind": "shape", "keep": False}).fit_transform(frame, make_table(frame))
    expected = [[np.log1p(8), np.log1p(1), 2 / 8, 1 / 8, 2 / 8], [0] * 5]
    np.testing.assert_allclose(pd.DataFrame(dict(outputs)), expected)


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"kind": "shape"}, "t (length)"),
        ({"kind": "tfidf"}, "t_text"),
        ({"kind": "target", "columns": ["x", "x_target"]}, "x_target"),
        ({"kind": "kmeans", "k": 2}, "cluster"),
        ({"kind": "log", "columns": ["x"]}, "log_x"),
    ],
)
def test_colliding_output_is_renamed(settings, name):
    frame = pd.DataFrame({"t": ["a b", "b c"] * 10, "x": np.arange(20.0), name: -7.0})
    frame[f"{name} (2)"] = -8.0
    step = build_step(settings)
    for outputs in (
        step.fit_transform(frame, make_table(frame, frame["x"])),
        step.transform(frame),
    ):
        assert ({*outputs[name]}, {*outputs[f"{name} (2)"]}) == ({-7}, {-8})
        assert -7 not in set(outputs[f"{name} (3)"])


def test_formula_overwrites_named_column():
    assert list(apply_step({"kind": "formula", "formula": "a + 1", "name": "b"})["b"]) == [4, 51]


def test_words_become_indicators():
    frame = pd.DataFrame({"note": ["Late again", "on time", None] * 5})
    outputs = build_step({"kind": "words"}).fit_transform(frame, make_table(frame))
    assert list(outputs["note: late"][:3]) == [1, 0, 0]


def test_selecting_dropped_column_selects_nothing():
    table, _ = prepare_frame(generate_frame(), drop=["a"])
    with pytest.raises(ConfigError, match="leaves no number or category"):
        Features({"only": {"kind": "select", "columns": ["a"]}}, "native").fit_transform(table, 0)


def test_history_requires_history_step():
    frame = generate_frame().assign(
        who=(np.arange(400) % 50).astype(str), month=np.arange(400) // 50
    )
    table, _ = prepare_frame(frame, ["who"], group="who", time="month", history=["a"])
    for steps in ({}, {"h": {"kind": "history"}}):
        features = Features(steps, "onehot")
        features.fit_transform(table, seed=0)
        assert ("a_history" in features.encoder.names) == bool(steps)


def test_last_steps_run_last():
    steps = {
        "means": {"kind": "target", "last": True},
        "own": {"kind": "drop", "columns": ["kind"]},
    }
    features = Features(steps, "native")
    features.fit_transform(prepare_frame(generate_frame())[0], seed=0)
    assert features.encoder.names == ["a", "b"]

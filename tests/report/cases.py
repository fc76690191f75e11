"""Small studies for the report's tests, and functions that override their predictions."""

from dataclasses import replace
from functools import cache

import numpy as np

from tabstudy.evaluation.scoring import ScoredPredictions
from tabstudy.report.parts.inputs import ReportInputs
from tests.support import evaluate_frame, generate_frame, make_model_config


def build_evidence(frame, ids=(), **settings):
    evaluation = evaluate_frame(frame, ids, **settings)
    return ReportInputs(
        "t",
        evaluation.study,
        evaluation.table,
        evaluation.summary,
        evaluation.result,
        evaluation.runs,
    )


@cache
def get_default_evidence(class_count=2):
    """Return a cached study: a linear champion, a tree and a baseline, with 400 test rows."""
    models = {name: make_model_config(name) for name in ("baseline", "linear", "tree")}
    metrics = ["accuracy", "roc_auc", "log_loss"] if class_count else ["r2", "mae"]
    frame = generate_frame(class_count, rows=2_000)
    return build_evidence(frame, models=models, metrics=metrics, champion="linear")


def override_study(inputs, **settings):
    """Return `inputs` with other settings. Nothing is refitted."""
    study = inputs.study.model_validate(inputs.study.model_dump() | settings)
    return replace(inputs, study=study)


def override_test_predictions(inputs, **labels_by_model):
    """Return `inputs` with the given predicted labels for each named model's test rows."""
    scored = dict(inputs.scored)
    for name, labels in labels_by_model.items():
        predictions = scored[name].predictions
        decided = predictions.decided.copy()
        decided[predictions.test_indices] = labels
        scored[name] = ScoredPredictions(replace(predictions, decided=decided))
    return replace(inputs, evaluation=replace(inputs.evaluation, scored=scored))


def flip_labels(labels, mask):
    return np.where(mask, 1 - labels, labels)


def build_panels_by_name(topic, inputs):
    return {panel.name: panel for panel in topic.build_panels(inputs)}

"""The stages that params.yaml defines, and the settings and packages that each one reads."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tabstudy.config.derived import Params
from tabstudy.core import custom

REPORT_STAGE_KINDS = ("diagnose", "page")
_KINDS_AFTER_TRAIN = ("evaluate", "finalize", *REPORT_STAGE_KINDS)
STAGE_KINDS = ("fetch", "prepare", "train", *_KINDS_AFTER_TRAIN)

# The keys of a study, as dvc.yaml declares them.
PREPARE_KEYS = (
    *("target", "classes", "cut", "drop", "group", "time", "weight", "history", "lags", "split"),
    "allow",
)
EVALUATE_KEYS = ("metrics", "decision", "calibrate", "champion")
FINALIZE_KEYS = ("final_fit", "decision")
_KEYS_AFTER_METRICS = ("final_fit", "question", "report", "reasons")

_DOTTED_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+")
_REGRESSION_METRICS = ("r2", "rmse", "mae", "rmsle", "mape")
_CLASSIFICATION_METRICS = (
    *("accuracy", "balanced_accuracy", "roc_auc", "average_precision", "log_loss", "brier"),
)
_RATE_METRICS = ("precision", "recall", "f1", "specificity")


def list_stage_names(params: Params) -> list[str]:
    """Return the names of the stages that the loops of both pipelines expand to, in order."""
    return [
        *(f"fetch@{name}" for name in params["inputs"]),
        *(f"prepare@{name}" for name in params["studies"]),
        *(f"train@{name}" for name in params["runs"]),
        *(f"{kind}@{name}" for name in params["studies"] for kind in _KINDS_AFTER_TRAIN),
    ]


def get_owner_name(stage_name: str) -> str:
    """Return the study or data set of a stage such as `fetch@DATASET` or `train@STUDY-MODEL`."""
    return stage_name.partition("@")[2].partition("-")[0]


def select_settings(params: Params, stage_name: str) -> dict[str, Any]:
    """Return the settings that a stage declares as its `params`."""
    kind, _, name = stage_name.partition("@")
    if kind == "fetch":
        return {"input": params["inputs"][name], "files": params["datasets"][name]["files"]}
    study = params["studies"][get_owner_name(stage_name)]
    if kind == "train":
        run = params["runs"][name]
        model = study["models"][run["model"]]
        return {"run": run, "model": model, "steps": study["features"][run["features"]]}
    if kind == "diagnose":
        return {"study": study}
    keys = {"prepare": PREPARE_KEYS, "evaluate": EVALUATE_KEYS, "finalize": FINALIZE_KEYS}
    settings = {key: study[key] for key in keys.get(kind, ())}
    return settings | (
        {"dataset": params["datasets"][study["dataset"]]} if kind == "prepare" else {}
    )


def select_result_settings(params: Params, study_name: str) -> list[Any]:
    """Return every setting that a study's metrics depend on: its data set's, and its own."""
    study = params["studies"][study_name]
    models = {name: model for name, model in study["models"].items() if model is not None}
    settings = {key: value for key, value in study.items() if key not in _KEYS_AFTER_METRICS}
    return [params["datasets"][study["dataset"]], settings | {"models": models}]


def list_named_packages(params: Params, stage_name: str) -> set[str]:
    """Return the top-level packages of the estimators, steps and metrics that a stage runs."""
    kind, _, name = stage_name.partition("@")
    if kind in ("fetch", "prepare", "page"):
        return set()
    study_name = get_owner_name(stage_name)
    study = params["studies"][study_name]
    packages: set[str] = set()
    if kind == "train":
        settings = select_settings(params, stage_name)
        packages.update(_find_packages([settings["model"], settings["steps"]]))
        packages.update(["optuna"] if settings["model"].get("search") else [])
        metrics = params["runs"][name].get("metrics", [])
    else:
        metrics = [] if kind == "finalize" else study["metrics"]
        for model in filter(None, study["models"].values()) if kind != "evaluate" else ():
            steps = study["features"][model.get("features", "raw")]
            packages.update(_find_packages([model, steps]))
    return packages | (set() if set(metrics) <= list_builtin_metrics(study) else {custom.PACKAGE})


def list_builtin_metrics(study: Params) -> set[str]:
    """Return the names that `evaluation.metrics` has for a study. That module is slow to import."""
    classes = study.get("classes") or []
    if not classes:
        return set(_REGRESSION_METRICS)
    suffixes = [f"_{suffix}" for suffix in (*classes, "macro", "weighted")]
    suffixes += [""] if len(classes) == 2 else []
    rates = [rate + suffix for rate in _RATE_METRICS for suffix in suffixes]
    cost = ["cost"] if (study.get("decision") or {}).get("costs") else []
    return {*_CLASSIFICATION_METRICS, *rates, *cost}


def _find_packages(settings: Any) -> Iterator[str]:
    """Yield the first component of each dotted path among nested `settings`."""
    if isinstance(settings, Mapping | list):
        for item in settings.values() if isinstance(settings, Mapping) else settings:
            yield from _find_packages(item)
    elif isinstance(settings, str) and _DOTTED_PATH.fullmatch(settings):
        yield settings.partition(".")[0]

"""Read the metadata.json of a model that was saved in format 1."""

from typing import Any

from tabstudy.core.derivation import Derivation, Feature, TimeAxis
from tabstudy.core.schema import ColumnSchema, Schema
from tabstudy.preparation.derived_features import DATE_PARTS
from tabstudy.serving.preparation import Preparation, compute_fault_shares


def convert_format_1_manifest(old: dict[str, Any]) -> dict[str, Any]:
    """Convert a format-1 manifest to the current fields.

    `format_version` stays 1, since it also says how to read the predictor.
    """
    problem, run, threshold = old["data"]["problem"], old["run"], old["decision"]["threshold"]
    factors = [old["decision"]["weights"].get(label, 1.0) for label in problem["classes"]]
    return {
        **{key: old[key] for key in ("format_version", "study", "model", "source", "scores")},
        "target": problem["target"],
        "classes": problem["classes"],
        "decision": {
            "factors": factors if threshold is None else [threshold, 1 - threshold],
            "threshold": threshold,
        },
        "rows": old["data"]["rows"]["train"],
        "members": {old["model"]: {"weight": 1, "model": run["model"], "steps": run["steps"]}},
        "versions": run["versions"],
        "sha256": run["sha256"],
        "preparation": _convert_preparation(old["data"]),
    }


def _convert_preparation(data: dict[str, Any]) -> Preparation:
    """Build the preparation from the manifest's key `data`, which holds no learned schema."""
    dataset, problem = data["dataset"], data["problem"]
    columns = {
        name: ColumnSchema(**column, decimal=dataset["decimal"])
        for name, column in dataset["columns"].items()
    }
    excluded = {problem["target"], problem["group"], *problem["drop"]}
    predictors = [n for n, c in columns.items() if c.type != "id" and n not in excluded]
    features = {}  # of two with one name, the later was the one trained on
    for name in predictors:
        features[name] = Feature(source=name)
        if columns[name].type == "date":
            for part in DATE_PARTS:
                features[f"{name}_{part}"] = Feature(source=name, kind=part)
    for name in problem["history"]:
        if name in predictors:
            features[f"{name}_history"] = Feature(source=name, kind="history")
    clock = None
    if time := problem["time"]:
        unit = "second" if columns[time].type == "date" else "number"
        clock = TimeAxis(parts={time: "whole"}, unit=unit, is_regular=False)
    return Preparation(
        reading=Schema(columns=columns, header=dataset["header"], identifier=dataset["identifier"]),
        derivation=Derivation(features=features, group=problem["group"], clock=clock),
        target=problem["target"],
        edges=data["edges"],
        levels=data["levels"],
        faults=compute_fault_shares(data["changes"], data["rows"]["read"], data["unseen"]),
    )

"""Measure the false positives of `tabstudy review` on new seeds, and its verdicts on real changes.

python -m benchmarks.verdicts DATA
"""

import re
import sys
from pathlib import Path

from benchmarks.publishing import format_table, publish_section
from benchmarks.workspace import Workspace, open_examples_clone
from tabstudy.core import paths
from tabstudy.core.predictions import Predictions
from tabstudy.core.runs import Recipe
from tabstudy.core.table import Table
from tabstudy.core.yaml_files import read_yaml
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.scoring import ScoredPredictions
from tabstudy.evaluation.verdicts import compare_on_metrics
from tabstudy.modeling.training import train_model

# Saver's XGBoost samples neither rows nor columns, so a seed does not change it.
_RUN_NAMES = ["adult-forest", "adult-xgboost", "adult-lightgbm", "saver-forest", "saver-lightgbm"]
_SEEDS = (1, 2, 3, 4)


def main(data_directory: Path) -> None:
    with open_examples_clone(data_directory) as clone:
        clone.run_command("dvc", "repro")
        clone.commit_changes()
        rows = [_review_new_seeds(clone), _review_dropped_column(clone), _review_tuning(clone)]
    table = format_table(["change", "verdict", "change in roc_auc (95% interval)"], rows)
    publish_section("docs/results.md", "verdicts", table)


def _review_new_seeds(clone: Workspace) -> list[str]:
    significant_count = sum(_count_significant_seeds(clone, *run.split("-")) for run in _RUN_NAMES)
    label = f"{len(_RUN_NAMES) * len(_SEEDS)} new seeds, for {', '.join(_RUN_NAMES)}"
    return [label, f"{significant_count} significant", ""]


def _count_significant_seeds(clone: Workspace, study_name: str, model_name: str) -> int:
    """Return how many of _SEEDS make the model `better` or `worse` in any metric."""
    study = clone.read_settings().get_study(study_name)
    available_metrics = build_metrics(study.task)
    metrics = {name: available_metrics[name] for name in study.metrics}
    table = Table.load(clone.root / paths.PREPARED / study_name / paths.TABLE)
    run_directory = clone.root / paths.RUNS / study_name / model_name
    before = ScoredPredictions(Predictions.load(run_directory / paths.PREDICTIONS))
    significant_count = 0
    for seed in _SEEDS:
        recipe = Recipe.from_study(study, model_name).override_params({"random_state": seed})
        after = ScoredPredictions(train_model(table, recipe).predictions)
        if (after.predictions.scores == before.predictions.scores).all():
            sys.exit(f"random_state={seed} does not change {study_name}-{model_name}.")
        comparisons = compare_on_metrics(before, after, metrics).values()
        significant_count += any(each.verdict in ("better", "worse") for each in comparisons)
    return significant_count


def _review_dropped_column(clone: Workspace) -> list[str]:
    clone.run_command("dvc", "exp", "run", "-S", "studies.adult.drop=[capital-gain]")
    cells = _run_review(clone, "main", "champion")
    clone.discard_changes()
    return ["Adult's champion without capital gain", *cells]


def _review_tuning(clone: Workspace) -> list[str]:
    defaults = read_yaml(clone.root / paths.CONF / "model/lightgbm.yaml")["params"]
    key = "studies.adult.models.lightgbm"
    overrides = [f"{key}.params.{name}={value}" for name, value in defaults.items()]
    overrides += [f"~{key}.params.cat_smooth", f"{key}.features=raw"]
    options = [f"--set-param={override}" for override in overrides]
    clone.run_command("dvc", "exp", "run", "--name=untuned", *options)
    clone.discard_changes()
    cells = _run_review(clone, "untuned", "lightgbm")
    return ["Adult's tuned LightGBM, against its defaults", *cells]


def _run_review(clone: Workspace, base: str, model_name: str) -> list[str]:
    """Return the verdict and the change in the first metric of `model_name`, against `base`."""
    review = clone.run_command("tabstudy", "review", base)
    cells = re.findall(rf"(?m)^\| {model_name}.*", review.output)[0].split(" | ")
    return [f"{cells[4].strip('*')}, in a review of {review.seconds:.0f} s", cells[3]]


if __name__ == "__main__":
    main(Path(sys.argv[1]))

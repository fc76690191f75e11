"""Write the tables of docs/results.md from a directory of the examples' real files.

python -m benchmarks.results DATA
"""

import sys
from itertools import product
from pathlib import Path

from benchmarks.publishing import format_table, publish_section
from benchmarks.workspace import Workspace, open_examples_clone
from tabstudy.core import paths
from tabstudy.core.markdown import format_score
from tabstudy.core.yaml_files import read_yaml
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.scoring import ScoredPredictions
from tabstudy.workflows.leaderboard import rank_models

_PAGE = "docs/results.md"
_MAX_SHORTFALL = 0.015  # a score that is further below the published one is marked


def main(data_directory: Path) -> None:
    with open_examples_clone(data_directory) as clone:
        clone.run_command("dvc", "repro")
        clone.commit_changes()
        publish_section(_PAGE, "defaults", _format_leaderboards(clone))
        publish_section(_PAGE, "splits", _compare_credit_splits(clone))
        clone.run_command("dvc", "exp", "run", "-S", "+preset=published")
        publish_section(_PAGE, "published", _compare_with_published(clone))
        publish_section(_PAGE, "preset", _format_leaderboards(clone, ", as published"))


def _format_leaderboards(clone: Workspace, heading_suffix: str = "") -> str:
    return "".join(
        f"\n### {name}{heading_suffix}\n\n{_format_leaderboard(clone, name)}"
        for name in clone.read_settings().studies
    )


def _format_leaderboard(clone: Workspace, study_name: str) -> str:
    study = clone.read_settings().get_study(study_name)
    metric_files = {
        name: clone.read_metrics(study_name, name) for name in [*study.model_names, paths.CHAMPION]
    }
    columns = [("cv", study.metrics[0]), *(("test", metric) for metric in study.metrics)]
    rows = [
        [
            f"**{name}**" if name == metric_files[paths.CHAMPION]["model"] else name,
            *(format_score(metric_files[name][split].get(metric)) for split, metric in columns),
        ]
        for name in rank_models(study, metric_files)
    ]
    return format_table(["model", *map(" ".join, columns)], rows)


def _compare_credit_splits(clone: Workspace) -> str:
    columns = list(product(("cv", "test"), ("accuracy", "f1_macro")))
    rows = []
    for split_name in ("customer", "row", "time"):
        clone.run_command("dvc", "exp", "run", "-S", f"split@studies.credit={split_name}")
        champion = clone.read_metrics("credit")
        scores = [format_score(champion[split][metric]) for split, metric in columns]
        rows.append([split_name, champion["model"], *scores])
        clone.discard_changes()
    return format_table(["split", "champion", *map(" ".join, columns)], rows)


def _compare_with_published(clone: Workspace) -> str:
    settings, rows = clone.read_settings(), []
    for study_name, models in read_yaml(Path(__file__).with_name("published.yaml")).items():
        metrics = build_metrics(settings.get_study(study_name).task)
        for model_name, published_scores in models.items():
            test = ScoredPredictions.load(
                clone.root / paths.EVALUATED / study_name / model_name
            ).test
            for metric_name, published in published_scores.items():
                actual = metrics[metric_name](test)
                difference = format_score(actual - published, "+")
                if metrics[metric_name].sign * (published - actual) > _MAX_SHORTFALL:
                    difference += " **short**"
                scores = [published, format_score(actual), difference]
                rows.append([study_name, model_name, metric_name, *scores])
    return format_table(["study", "model", "metric", "published", "ours", "difference"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

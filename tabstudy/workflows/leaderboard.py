"""Read a study's metric files, and rank its models by cross-validation."""

import math
from collections.abc import Mapping
from typing import Any

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.core.settings import Study
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.pipeline.records import are_metrics_current
from tabstudy.vcs.dvc_adapter import lockfile

type MetricFiles = dict[str, Any]  # the content of each file, by model name

SOURCE_LABELS = {
    "bundled": "bundled data",
    "sample": "SAMPLE data",
    "download": "downloaded data",
    "local": "imported data",
}


def read_metrics(repository: Repository, study_name: str) -> MetricFiles:
    files = sorted((repository / paths.METRICS / study_name).glob("*.json"))
    return {file.stem: filesystem.read_json(file) for file in files}


def read_current_metrics(repository: Repository, study_name: str) -> MetricFiles:
    """Read a study's metric files. Raise unless they are of the settings in params.yaml."""
    metric_files = read_metrics(repository, study_name)
    entries = lockfile.read_entries(repository / paths.LOCK)
    if paths.CHAMPION not in metric_files or not are_metrics_current(
        repository.read_params(), entries, study_name
    ):
        raise TabstudyError(
            f"{study_name} has no results for its current settings. Run `dvc repro`."
        )
    return metric_files


def rank_models(study: Study, metric_files: Mapping[str, Any]) -> list[str]:
    """Return the models by their first `cv` metric, best first. The champion wins a tie."""
    champion, metric_name = metric_files[paths.CHAMPION]["model"], study.metrics[0]
    sign = build_metrics(study.task)[metric_name].sign

    def get_loss(model_name: str) -> float:
        score = metric_files[model_name]["cv"].get(metric_name)
        return math.inf if score is None else -sign * score

    model_names = [name for name in metric_files if name != paths.CHAMPION]
    return sorted(model_names, key=lambda name: (get_loss(name), name != champion, name))

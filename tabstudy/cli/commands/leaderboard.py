"""`tabstudy leaderboard`."""

from collections.abc import Mapping
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context

from tabstudy.cli.options import get_repository
from tabstudy.core import paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.markdown import format_score

if TYPE_CHECKING:
    from tabstudy.core.settings import Study


def run_command(
    context: Context,
    study: Annotated[str | None, Argument(help="A study's name. Default: all.")] = None,
) -> None:
    """Rank the models by cross-validation."""
    from tabstudy.workflows.leaderboard import read_current_metrics

    repository = get_repository(context)
    settings = repository.read_settings()
    if not settings.studies:
        print("There is no study yet. Make one with `tabstudy add`.")
    for name in [study] if study else settings.studies:
        study_settings = settings.get_study(name)
        try:
            metric_files = read_current_metrics(repository, name)
        except TabstudyError as error:  # the other studies are still shown
            print(f"{error}\n")
        else:
            _print_study(name, study_settings, metric_files)


def _print_study(name: str, study: Study, metric_files: Mapping[str, Any]) -> None:
    from tabstudy.cli.tables import print_table
    from tabstudy.workflows.leaderboard import SOURCE_LABELS, rank_models

    champion, models = metric_files[paths.CHAMPION], rank_models(study, metric_files)
    files = [metric_files[model] for model in models]
    columns = {"model": models}
    for split, metric in product(("cv", "test"), study.metrics):
        columns[f"{split}\n{metric}"] = [format_score(file[split].get(metric)) for file in files]
    if weights := metric_files.get(paths.BLEND, {}).get("weights"):
        columns["weight\nin blend"] = [f"{weights[m]:.2f}" if m in weights else "" for m in models]
    notes = ["" if file.get("monotone", True) else "not monotone: cannot win" for file in files]
    if any(notes):
        columns["note"] = notes
    print_table(
        f"{name}: {SOURCE_LABELS[champion['source']]}, {champion['rows']['train']:,} training and "
        f"{champion['rows']['test']:,} test rows, champion {champion['model']}",
        list(columns),
        list(zip(*columns.values(), strict=True)),
    )

"""Report a new file's drift and scores under a saved model, and under an earlier one."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.core.task import Task
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.serving import monitoring
from tabstudy.serving.champion import Champion
from tabstudy.serving.manifest import Manifest
from tabstudy.serving.reference import Reference
from tabstudy.serving.rows import RowReader, Rows

type ReadRows = Callable[[RowReader], Rows]  # reads the new file with one model's reader


def score_file(
    directory: Path, model_label: str, read_rows: ReadRows, trust: Sequence[str]
) -> monitoring.ScoredFile:
    """Score the new file with the model in `directory`, which errors call `model_label`."""
    champion = Champion(directory, trust)
    reference = Reference.load(directory, model_label)
    return monitoring.ScoredFile(champion, reference, read_rows(champion.reader))


def score_file_at_revision(
    repository: Repository,
    revision_name: str,
    study_name: str,
    read_rows: ReadRows,
    trust: Sequence[str],
) -> monitoring.ScoredFile:
    """Score the new file with the study's champion of a branch, commit or experiment."""
    from tabstudy.workflows.revisions import Revision  # imports DVC, which is slow

    revision = Revision.from_name(repository, revision_name)
    if study_name not in revision.settings.studies or not revision.read_metrics(study_name):
        raise TabstudyError(f"{revision_name} has no results for {study_name}.")
    directory = revision.get_model_directory(study_name)
    try:
        return score_file(directory, "It", read_rows, trust)
    except TabstudyError as error:
        raise TabstudyError(f"The champion of {revision_name}: {error}") from None


def find_task(repository: Repository | None, manifest: Manifest) -> Task:
    """Return the task of the model's study, if the repository has that study.

    Otherwise the task has those of the model's metrics that need no settings and no custom code.
    """
    if repository is not None:
        study = repository.read_settings().studies.get(manifest.study)
        if study and study.target == manifest.target and study.classes == manifest.classes:
            return study.task
    builtin_names = list(build_metrics(Task(manifest.classes)))
    recorded_names = manifest.scores["cv"] | manifest.scores["test"]
    metric_names = [name for name in recorded_names if name in builtin_names]
    return Task(manifest.classes, metric_names or builtin_names[:1])

"""The public Python interface.

Nothing else is imported until a function is called. A saved model must load where DVC, Hydra and
Plotly are absent, and every stage's process imports this module.
"""

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Sequence
    from os import PathLike

    from tabstudy.serving.champion import Champion
    from tabstudy.workflows.notebook import StudyResults


def load(directory: str | PathLike[str], trust: Sequence[str] = ()) -> Champion:
    """Load a saved model, to predict from raw rows.

    Args:
        directory: The model's directory, such as `models/churn`, or a copy of it.
        trust: Further types or packages that the model may hold, such as another library's
            estimator, or `"custom"` for its authors' own code.

    Raises:
        ModelFormatError: If the model is missing, damaged, untrusted or of a later format.

    Examples:
        >>> model = tabstudy.load("models/churn")
        >>> model.predict({"tenure": 2, "spend": 95.0, "plan": "basic"}).tolist()
        ['yes']
        >>> model.predict_proba("customers.csv").shape
        (600, 2)
    """
    from tabstudy.serving.champion import Champion

    return Champion(directory, trust)


def study(name: str, repository: str | PathLike[str] = ".") -> StudyResults:
    """Return a study's results, whose methods return frames.

    Args:
        name: The study's name.
        repository: Any directory within the repository.

    Examples:
        >>> churn = tabstudy.study("churn")
        >>> churn.leaderboard().set_index("model").loc["baseline", "cv_roc_auc"].item()
        0.5
        >>> churn.table()["split"].value_counts().to_dict()
        {'train': 480, 'test': 120}
        >>> list(churn.predictions("tree"))
        ['customer', 'prediction', 'probability_no', 'probability_yes', 'churned', 'split', 'fold']
        >>> churn.experiments()["experiment"].iloc[0]
        'workspace'
    """
    import sys
    from pathlib import Path

    from tabstudy.core.errors import TabstudyError
    from tabstudy.core.pin import check_pin
    from tabstudy.core.repository import Repository
    from tabstudy.workflows.notebook import StudyResults

    start_directory = Path(repository).resolve()
    owner = Repository.find(start_directory)
    if owner is None:
        raise TabstudyError(
            f"{start_directory} is not in a tabstudy repository. Give one as `repository`."
        )
    check_pin(owner.root)
    if str(owner.root) not in sys.path:
        sys.path.append(str(owner.root))  # for custom/
    return StudyResults(owner, name)

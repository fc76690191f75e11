"""The metadata.json of a saved model.

It holds no settings class, so that renaming a config key breaks no model.
"""

from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import ModelFormatError
from tabstudy.core.section import Section
from tabstudy.serving.migrations.format_1_manifest import convert_format_1_manifest
from tabstudy.serving.preparation import Preparation

FORMAT_VERSION = 3


class SavedDecision(Section):
    """The rule that turns probabilities into a label."""

    factors: list[float]  # what the probabilities are multiplied by before the largest is taken
    threshold: float | None = None  # the same, for a reader, where the study has one


class RowValues(Section):
    """The parts of a saved model that store values of single rows, with a sentence for each."""

    features: list[str] = []
    targets: list[str] = []


class Manifest(Section):
    """What a saved model records besides its predictor."""

    format_version: int = FORMAT_VERSION
    study: str
    model: str
    source: str
    target: str
    classes: list[str]
    scores: dict[str, dict[str, float]]
    decision: SavedDecision
    rows: int  # the number of rows that it was fitted on
    members: dict[str, Any]  # each one's weight and settings, for a reader
    versions: dict[str, str]
    custom_code: bool = False  # whether it runs the user's code, which is then saved beside it
    sha256: str  # of the file with the predictor
    # For a numeric target: evenly spaced quantiles of the errors over their predicted scale, and
    # the fraction of the test rows that the intervals covered, by level.
    errors: list[float] = []
    error_count: int | None = None  # the effective number of those errors. Format 2 has none
    is_positive: bool = False  # whether its intervals stop at 0, as its training rows did
    coverage: dict[str, float] = {}
    typical: dict[str, list[float | str | None]] = {}  # values of each feature, for reasons
    single_row_values: RowValues | None = None  # None before format 3, which did not record it
    preparation: Preparation

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the manifest of the model in `directory`, in any supported format."""
        path = directory / paths.METADATA
        if not path.is_file():
            raise ModelFormatError(
                f"{directory} holds no saved model. Run `dvc repro` to make one."
            )
        try:
            content = filesystem.read_json(path)
            version = content["format_version"]
            if version <= FORMAT_VERSION:
                return cls.model_validate(
                    convert_format_1_manifest(content) if version == 1 else content
                )
        except (ValueError, KeyError, TypeError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise ModelFormatError(
                f"{path} is damaged ({cause}). Copy it again, or run `dvc repro`."
            ) from None
        raise ModelFormatError(
            f"{directory} has format version {version}, and this tabstudy reads up to "
            f"{FORMAT_VERSION}. Use a newer tabstudy."
        )

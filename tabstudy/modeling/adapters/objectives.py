"""The objectives that a booster may be trained with: those whose output tabstudy can interpret."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabstudy.core.errors import ConfigError, format_names

_SUM_TOLERANCE = 1e-5  # above the rounding error of a float32 softmax


@dataclass(frozen=True)
class Objectives:
    """One library's supported objectives, by canonical name. The first of a task is its default.

    Attributes:
        parameter: The hyperparameter that names the objective.
        real_target: Regression objectives that depend on the residual alone.
        raw_target: Regression objectives that depend on the target's sign or origin too, so that
            the target must not be centred.
        binary: Objectives for two classes.
        multiclass: Objectives for three or more classes.
        canonicalize: Maps a value of `parameter`, such as an alias, to its canonical name.
    """

    parameter: str
    real_target: tuple[str, ...]
    raw_target: tuple[str, ...]
    binary: tuple[str, ...]
    multiclass: tuple[str, ...]
    canonicalize: Callable[[str], str]

    def resolve(self, params: Mapping[str, Any], class_count: int) -> str:
        """Return the canonical objective of `params`, or refuse it. Regression has 0 classes."""
        if class_count == 0:
            task, supported = "a numeric target", self.real_target + self.raw_target
        else:
            task = f"{class_count} classes"
            supported = self.binary if class_count == 2 else self.multiclass
        value = params.get(self.parameter)
        name = supported[0] if value is None else self.canonicalize(str(value))
        if name not in supported:
            raise ConfigError(
                f'{self.parameter} "{value}" is not supported for {task}. Use one of '
                f"{format_names(supported, max_count=len(supported))}."
            )
        return name


def normalize_probabilities(scores: np.ndarray) -> np.ndarray:
    """Scale each row to a sum of 1, since a one-vs-all objective gives independent sigmoids.

    A row that sums to 1 already is returned unchanged, bit for bit.
    """
    totals = scores @ np.ones(scores.shape[1])
    needs_scaling = np.abs(totals - 1) > _SUM_TOLERANCE
    if not needs_scaling.any():
        return scores
    return np.asarray(scores / np.where(needs_scaling, totals, 1)[:, None])

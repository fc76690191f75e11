"""Predictors that the evaluate stage fits on out-of-fold scores: blends and calibration."""

from dataclasses import dataclass

import numpy as np

from tabstudy.core.columns import Columns
from tabstudy.core.task import Output
from tabstudy.evaluation import blending, calibration
from tabstudy.modeling.predictor import Predictor, Wrapper


@dataclass
class Blend:
    """A weighted mean of its members' values or probabilities."""

    members: list[Predictor]
    weights: list[float]

    @property
    def output(self) -> Output:
        return "value" if self.members[0].output == "value" else "probability"

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.inputs))

    def predict_scores(self, frame: Columns) -> np.ndarray:
        # DataFrame indexing is slow
        columns = {name: frame[name] for name in self.inputs}
        scores = [
            calibration.convert_for_blending(member.predict_scores(columns), member.output)
            for member in self.members
        ]
        return blending.blend_scores(scores, self.weights)


@dataclass
class Calibrated(Wrapper):
    """Calibrated probabilities from the inner predictor's probabilities or margins."""

    slope: float
    offsets: list[float]
    output: Output = "probability"

    def predict_scores(self, frame: Columns) -> np.ndarray:
        logits = calibration.compute_logits(self.inner.predict_scores(frame), self.inner.output)
        return calibration.compute_probabilities(logits, self.slope, self.offsets)

"""A study's prediction task: its classes, metrics and decision rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import PositiveFloat

from tabstudy.core.errors import ConfigError, check_name
from tabstudy.core.section import Proportion, Section

Output = Literal["value", "probability", "margin"]


class Decision(Section):
    """The settings of the rule that turns probabilities into a predicted class."""

    weights: dict[str, PositiveFloat] = {}
    threshold: Proportion | Literal["auto"] | None = None
    costs: dict[str, PositiveFloat] = {}  # of a misclassification, by the row's true class

    def compute_factors(self, classes: Sequence[str]) -> list[float]:
        """Return each class's factor in the rule: prediction = argmax(probability * factor).

        The class with the lowest expected cost has the largest probability * cost, so costs act as
        weights. A threshold t on the positive class is equivalent to the factors (t, 1 - t).
        """
        if isinstance(self.threshold, float):
            return [self.threshold, 1 - self.threshold]
        return [(self.weights or self.costs).get(label, 1.0) for label in classes]


@dataclass(frozen=True)
class Task:
    """What scoring needs to know of a study."""

    classes: Sequence[str] = ()  # empty for a numeric target. Of two, the second is positive.
    metrics: Sequence[str] = ()  # the first selects the champion
    decision: Decision = field(default_factory=Decision)

    @property
    def is_classification(self) -> bool:
        return len(self.classes) > 0

    def check_decision(self) -> None:
        """Raise ConfigError if `decision` is inconsistent with the classes or metrics."""
        decision = self.decision
        for label in decision.weights:
            check_name("class", label, self.classes, "decision.weights")
        for label in decision.costs:
            check_name("class", label, self.classes, "decision.costs")
        if decision.threshold is not None and len(self.classes) != 2:
            raise ConfigError(f"decision.threshold needs two classes; got {len(self.classes)}.")
        if decision.threshold is not None and decision.weights:
            raise ConfigError("decision.threshold cannot be combined with decision.weights.")
        overrides_costs = decision.weights or decision.threshold is not None
        if decision.costs and overrides_costs and "cost" not in self.metrics:
            raise ConfigError(
                "decision.costs would do nothing: the threshold or the weights decide, and cost "
                "is not among the metrics."
            )

import numpy as np
import pytest

from tabstudy.core.task import Task
from tabstudy.evaluation import blending


@pytest.mark.parametrize("row_count", [7, 16, 333, 5000])
def test_unweighted_blend_equals_unit_weights(row_count):
    """Without row weights, the log loss is computed by a faster path."""
    random = np.random.default_rng(row_count)
    truth = random.integers(2, size=row_count)
    margins = 2 * truth - 1 + random.normal(size=(4, row_count)) * [[1], [1.2], [1.5], [4]]
    positive = (1 / (1 + np.exp(-margins))).round(2)  # so that some are 0 or 1
    scores = [np.column_stack([1 - member, member]) for member in positive]
    task = Task(classes=["no", "yes"], metrics=["log_loss"])
    unweighted = blending.learn_weights(scores, truth, None, task)
    assert unweighted == pytest.approx(
        blending.learn_weights(scores, truth, np.ones(row_count), task)
    )
    assert np.count_nonzero(unweighted) > 1

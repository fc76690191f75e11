"""Row weights, which are relative: no fit or figure depends on their unit."""

import numpy as np


def normalize_weights(weights: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Rescale `weights` so that their mean over `rows` is 1, unless all of those are 0.

    The result is rounded to float32 precision, so that the rounding error of a change of unit does
    not break a tie between splits or change a sample size.
    """
    return (weights / (weights[rows].mean() or 1)).astype(np.float32).astype(float)

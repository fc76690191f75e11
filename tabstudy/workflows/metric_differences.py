"""Compare recorded metric files with recomputed ones, to within a tolerance."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

# How far a score may move between machines, as a fraction of the score.
RELATIVE_TOLERANCE = 0.002


def is_close(metric: str, recorded: float, actual: float) -> bool:
    """Return whether two values of a metric agree, whatever the unit of the target.

    R² is 1 minus a ratio of errors, so its precision does not grow as it nears 0.
    """
    absolute_tolerance = RELATIVE_TOLERANCE if metric == "r2" else 0.0
    return math.isclose(recorded, actual, rel_tol=RELATIVE_TOLERANCE, abs_tol=absolute_tolerance)


def is_close_or_rounded(metric: str, recorded: float, actual: float) -> bool:
    """Return `is_close`, but also accept the four decimals that earlier releases recorded."""
    is_rounded = recorded == round(recorded, 4) and round(abs(recorded - actual), 12) <= 0.00005
    return is_rounded or is_close(metric, recorded, actual)


def find_differences(
    recorded: Mapping[str, Any],
    actual: Mapping[str, Any],
    is_equal: Callable[[str, float, float], bool] = is_close,
    prefix: str = "",
) -> Iterator[str]:
    """Describe each difference. Scores are compared by `is_equal`, and other values exactly."""
    for key in {**recorded, **actual}:
        old, new = recorded.get(key), actual.get(key)
        # Another processor may give a blend slightly different weights, for the same scores. At
        # the top level, `weights` would be the name of a model.
        if prefix and key == "weights":
            continue
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            yield from find_differences(old, new, is_equal, f"{prefix}{key}.")
        elif old != new and not (
            isinstance(old, float) and isinstance(new, float) and is_equal(key, old, new)
        ):
            yield f"{prefix}{key} is recorded as {old}, but comes out as {new}"

"""The range of a numeric column in training, and how far a value may lie outside it."""

from functools import lru_cache

import numpy as np

# The breakpoints of Hampel's three-part redescending function, in widths of the training range.
FAR_WIDTHS, _DESCENT_WIDTHS, REJECTION_WIDTHS = 2, 4, 8
_MAX_OFFSET_RATIO = 1_000  # of magnitude to spread, at which float32 resolves the spread to 1e-4
_SAMPLE_SIZE = 1_024


def convert_to_numbers(values: np.ndarray) -> np.ndarray:
    """Convert dates to days since 1970, and return numbers unchanged."""
    if values.dtype.kind != "M":
        return values
    return np.asarray((values - np.datetime64(0, "s")) / np.timedelta64(1, "D"))


def compute_range(values: np.ndarray) -> tuple[float, float]:
    """Return the minimum and maximum of a float array, ignoring NaN unless all values are."""
    low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    return float(low), float(high)


def compute_rounded_range(values: np.ndarray) -> tuple[float, float]:
    """Return the range rounded outwards by under 1% of its width, to store no row's exact value."""
    low, high = compute_range(values)
    if not high > low:
        return low, high
    step = 10 ** (np.floor(np.log10(high - low)) - 2)
    return float(np.floor(low / step) * step), float(np.ceil(high / step) * step)


def widen_range[T: (float, np.ndarray)](low: T, high: T, widths: float = FAR_WIDTHS) -> tuple[T, T]:
    """Extend a range at both ends by `widths` times its width."""
    return low - widths * (high - low), high + widths * (high - low)


def limit_outliers(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Apply Hampel's function to each value's distance from the training range `[low, high]`.

    A distance of up to 2 widths is an extrapolation and is kept, and one of 2 to 4 is clipped to 2.
    From 4 to 8 it descends linearly to 0, since a value that far out, such as the date 9999-12-31,
    is a sentinel or an error and does not continue a trend. If no value changes, the result is
    `values` itself.
    """
    (minimum, maximum), (lower, upper) = compute_range(values), widen_range(low, high)
    if not (minimum < lower or maximum > upper):
        return values
    nearest, width = values.clip(low, high), high - low
    if width == 0:
        return nearest
    breakpoints = width * np.array([FAR_WIDTHS, _DESCENT_WIDTHS, REJECTION_WIDTHS])
    distances = np.interp(np.abs(values - nearest), breakpoints, [FAR_WIDTHS * width] * 2 + [0])
    is_far = (values < lower) | (values > upper)
    return np.where(is_far, nearest + np.copysign(distances, values - nearest), values)


@lru_cache(maxsize=8)
def _draw_sample_indices(row_count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(row_count, _SAMPLE_SIZE, replace=False))


def sample_sorted(values: np.ndarray) -> np.ndarray:
    """Return a seeded sample of the finite values in ascending order, to estimate quantiles."""
    if len(values) > _SAMPLE_SIZE:
        values = values[_draw_sample_indices(len(values))]
    return np.sort(values[np.isfinite(values)])


def compute_offset(low: float, high: float) -> float:
    """Return what to subtract for float32 to resolve `[low, high]`, or 0 if it already does.

    The shifted range is positive, as objectives such as Poisson require of a target.
    """
    return low - (high - low) if abs(low) > _MAX_OFFSET_RATIO * (high - low) > 0 else 0.0


def compute_column_offset(values: np.ndarray) -> float:
    """Return the offset of a column's interquartile range, or 0 if float32 holds it exactly."""
    sample = sample_sorted(values)
    if len(sample) == 0:
        return 0.0
    low, high = sample[len(sample) // 4], sample[3 * len(sample) // 4]
    offset = compute_offset(low, high) if high > low else compute_offset(sample[0], sample[-1])
    with np.errstate(over="ignore"):
        return float(offset) if offset and (sample.astype(np.float32) != sample).any() else 0.0

"""Search numeric columns for exact relations: short arithmetic, and linear identities."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

_OPERATIONS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "{} + {}": np.add,
    "{} - {}": np.subtract,
    "{} x {}": np.multiply,
    "{} / {}": np.divide,
    "{1} / {0}": lambda a, b: b / a,
}
_SCREENING_ROWS = 41  # every expression is evaluated on these rows, and only the best on all rows
# The most correlated columns are combined, into about 100,000 and 150,000 expressions.
_MAX_PAIR_COLUMNS, _MAX_TRIPLE_COLUMNS = 200, 24
_MAX_CANDIDATES_PER_FORM = 5  # the expressions of each form that are evaluated on all rows
_MIN_ROWS = 20  # among so many expressions, one would fit fewer rows by chance
_MAX_RELATIVE_ERROR = 0.02  # relative to the spread; a larger error is a good fit, not a formula
# A target with fewer distinct values often equals a legitimate predictor, such as last year's
# grade, so a formula must match a higher fraction of its rows.
_MIN_CONTINUOUS_VALUES, _STRICT_MATCH_FRACTION = 50, 0.9
_IDENTITY_MATCH_FRACTION = 0.99  # allows for occasional data entry errors
_TRIMMED_FIT_ITERATIONS = 12  # each refits on the rows with the smallest errors, to drop outliers


@dataclass(frozen=True)
class Formula:
    """An equation: `result` equals `compute(frame)` in `match_fraction` of the rows.

    `compute` reads `columns`, and `text` is its expression.
    """

    result: str
    columns: list[str]
    text: str
    compute: Callable[[pd.DataFrame], np.ndarray]
    match_fraction: float

    def __str__(self) -> str:
        return f"{self.result} = {self.text} in {self.match_fraction:.0%} of the rows tested"


def _infer_rounding_unit(values: np.ndarray) -> float:
    """Return the unit of the last decimal digit of `values`, or 0 beyond eight decimals."""
    values = values[np.isfinite(values)]
    for decimals in range(9):
        scaled = values * 10.0**decimals
        if np.abs(values).max(initial=0) * 10.0**decimals >= 1 and np.allclose(
            scaled, scaled.round(), rtol=0, atol=1e-4
        ):
            return 10.0**-decimals
    return 0.0


def find_arithmetic_formula(numbers: pd.DataFrame, target: pd.Series) -> Formula | None:
    """Find a formula for `target`: a constant times up to three columns joined by + - x /.

    Returns:
        The formula that matches most rows among those with the fewest columns, or None.
    """
    # Rows at the target's mode, often 0, would match too many formulas.
    is_usable = ((target != 0) & (target != target.mode()[0])).to_numpy()
    numbers, y = numbers[is_usable], target.to_numpy()[is_usable]
    if len(y) < _MIN_ROWS or numbers.empty:
        return None
    interquartile_range = np.subtract(*np.quantile(y, [0.75, 0.25]))
    # Allow for the target's rounding, plus a relative error of 1e-3 for that of the columns.
    tolerance = np.minimum(
        _infer_rounding_unit(y) / 2 + 1e-3 * np.abs(y), _MAX_RELATIVE_ERROR * interquartile_range
    )
    is_continuous = len(np.unique(y)) >= min(
        _MIN_CONTINUOUS_VALUES, _STRICT_MATCH_FRACTION * len(y)
    )
    min_match_fraction = 0.5 if is_continuous else _STRICT_MATCH_FRACTION
    with np.errstate(all="ignore"):
        correlations = _compute_rank_correlations(numbers, target[is_usable]).abs()
        names = list(correlations.dropna().sort_values(ascending=False, kind="stable").index)
        screening_values = numbers.iloc[:_SCREENING_ROWS][names].to_numpy(dtype=float).T
        best: Formula | None = None
        for column_indices, operations in _generate_candidates(
            screening_values, y[:_SCREENING_ROWS]
        ):
            columns = [names[index] for index in column_indices]
            if best is not None and len(columns) > len(best.columns):
                break
            formula = _fit_scale_factor(
                str(target.name), columns, operations, numbers, y, tolerance
            )
            if formula.match_fraction > (best.match_fraction if best else min_match_fraction):
                best = formula
    return best


def _compute_rank_correlations(numbers: pd.DataFrame, target: pd.Series) -> pd.Series:
    """Return each column's rank correlation with `target`, over its non-missing rows."""
    ranks = numbers.rank().to_numpy()
    x, y = (
        np.ma.array(np.broadcast_to(values, ranks.shape), mask=np.isnan(ranks)).anom(0).filled(0)
        for values in (ranks, target.rank().to_numpy()[:, None])
    )
    scale = np.sqrt((x**2).sum(axis=0) * (y**2).sum(axis=0))
    return pd.Series((x * y).sum(axis=0) / scale, numbers.columns)


def _generate_candidates(
    screening_values: np.ndarray, y: np.ndarray
) -> Iterator[tuple[list[int], list[str]]]:
    """Yield the expressions that are nearly proportional to `y`, simplest first.

    Args:
        screening_values: The columns, of shape (column_count, row_count).
        y: The target, of shape (row_count,).

    Returns:
        An iterator of the column indices and the operations of each expression.
    """

    def select_proportional(values: np.ndarray) -> np.ndarray:
        """Return the expressions whose ratio to `y` is nearly constant in a third of the rows."""
        log_ratios = np.sort(np.log(np.abs(values / y), dtype=np.float32), axis=-1)
        window_size = len(y) // 3
        widths = np.nan_to_num(
            log_ratios[:, window_size:] - log_ratios[:, :-window_size], nan=np.inf
        ).min(axis=1)
        best = np.argsort(widths, kind="stable")[:_MAX_CANDIDATES_PER_FORM]
        return np.asarray(best[widths[best] < _MAX_RELATIVE_ERROR])

    yield from (([int(index)], []) for index in select_proportional(screening_values))
    if len(screening_values) < 2:
        return
    pairs = np.array(list(combinations(range(min(len(screening_values), _MAX_PAIR_COLUMNS)), 2)))
    pair_values = {
        name: operation(*screening_values[pairs.T]) for name, operation in _OPERATIONS.items()
    }
    for name, values in pair_values.items():
        yield from ((list(pairs[index]), [name]) for index in select_proportional(values))
    for third_index in range(min(len(screening_values), _MAX_TRIPLE_COLUMNS)):
        pair_indices = np.flatnonzero(
            (pairs < _MAX_TRIPLE_COLUMNS).all(axis=1) & (pairs != third_index).all(axis=1)
        )
        for inner, values in pair_values.items():
            for outer, operation in _OPERATIONS.items():
                for index in select_proportional(
                    operation(values[pair_indices], screening_values[third_index])
                )[:1]:
                    yield [*pairs[pair_indices[index]], third_index], [inner, outer]


def _fit_scale_factor(
    result: str,
    columns: list[str],
    operations: list[str],
    numbers: pd.DataFrame,
    y: np.ndarray,
    tolerance: np.ndarray,
) -> Formula:
    """Return the expression as a formula, scaled by the median ratio of `y` to its values."""

    def evaluate_expression(frame: pd.DataFrame) -> np.ndarray:
        values = frame[columns[0]].to_numpy()
        for operation, column in zip(operations, columns[1:], strict=True):
            values = _OPERATIONS[operation](values, frame[column].to_numpy())
        return np.asarray(values)

    text = columns[0]
    for operation, column in zip(operations, columns[1:], strict=True):
        text = f"({operation.format(text, column)})"
    values = evaluate_expression(numbers)
    factor = float(pd.Series(y / values).median())
    match_fraction = float(np.mean(np.abs(y - factor * values) <= tolerance))
    return Formula(
        result,
        columns,
        f"{factor:.4g} x {text}",
        lambda frame: factor * evaluate_expression(frame),
        match_fraction,
    )


def find_linear_identities(numbers: pd.DataFrame) -> list[Formula]:
    """Find each column that is a linear function of those before it, to within rounding.

    Gram-Schmidt orthogonalisation selects the columns for which a formula is fitted.
    """
    numbers = _select_complete_cases(numbers)
    if len(numbers) < numbers.shape[1] + _MIN_ROWS:
        return []
    centred = (numbers - numbers.mean()).to_numpy()
    basis = np.empty((numbers.shape[1], len(numbers)))
    independent: list[str] = []
    identities = []
    for name, column in zip(numbers.columns, centred.T, strict=True):
        current_basis = basis[: len(independent)]
        residual = (
            column - (current_basis @ column) @ current_basis
        )  # the component orthogonal to the basis
        formula = None
        if residual.std() < _MAX_RELATIVE_ERROR * column.std():
            formula = find_linear_formula(
                numbers[independent], numbers[name], _IDENTITY_MATCH_FRACTION
            )
        if formula:
            identities.append(formula)
        elif residual.std() > 1e-9 * column.std():  # anything less is floating-point error
            basis[len(independent)] = residual / np.linalg.norm(residual)
            independent.append(name)
    return identities


def find_linear_formula(
    numbers: pd.DataFrame, result: pd.Series, min_match_fraction: float
) -> Formula | None:
    """Find `result` as a linear function of columns, in `min_match_fraction` of the rows.

    The fit is least trimmed squares (Rousseeuw, 1984), so rows that break the formula do not bias
    it. Return None if no formula matches to within rounding.
    """
    numbers = _select_complete_cases(numbers)
    x, y = numbers.to_numpy(), result[numbers.index].to_numpy()
    # With under two rows per coefficient, plus a margin, any result could be fitted.
    if numbers.empty or len(y) * min_match_fraction < 2 * x.shape[1] + 10:
        return None
    scale = x.std(axis=0)
    design = np.column_stack([(x - x.mean(axis=0)) / scale, np.ones(len(y))])
    is_inlier = np.ones(len(y), dtype=bool)
    for _ in range(1 if min_match_fraction > _STRICT_MATCH_FRACTION else _TRIMMED_FIT_ITERATIONS):
        coefficients = np.linalg.lstsq(design[is_inlier], y[is_inlier], rcond=1e-9)[0]
        errors = np.abs(y - design @ coefficients)
        is_inlier = errors <= np.quantile(errors, min_match_fraction)
    spread = np.abs(y - np.median(y))[is_inlier].mean()
    # Keep a column if its coefficient clearly exceeds the residuals and floating-point error.
    is_term = np.abs(coefficients[:-1]) > max(3 * errors[is_inlier].mean(), 1e-7 * spread)
    if not is_term.any() or errors[is_inlier].mean() > _MAX_RELATIVE_ERROR * spread:
        return None
    x = x[:, is_term]
    design = np.column_stack([x - x.mean(axis=0), np.ones(len(y))])
    *slopes, centred_intercept = np.linalg.lstsq(design[is_inlier], y[is_inlier])[0]
    intercept = centred_intercept - x.mean(axis=0) @ slopes
    rounding_error = (
        _infer_rounding_unit(y) + np.abs(slopes) @ [_infer_rounding_unit(column) for column in x.T]
    ) / 2
    # The slopes are estimates, so allow slightly more than rounding error, up to 5% of the spread.
    tolerance = min(1.1 * rounding_error + 1e-6 * np.abs(y).mean(), 0.05 * spread)
    match_fraction = float(np.mean(np.abs(y - x @ slopes - intercept) <= tolerance))
    if match_fraction < min_match_fraction or (
        len(np.unique(y)) < _MIN_CONTINUOUS_VALUES and match_fraction < _STRICT_MATCH_FRACTION
    ):
        return None
    columns = list(numbers.columns[is_term])
    terms = [f"{slope:+.4g} x {name}" for slope, name in zip(slopes, columns, strict=True)]
    if abs(intercept) > tolerance:
        terms.append(f"{intercept:+.4g}")
    text = " ".join(terms).replace("+1 x ", "+ ").replace("-1 x ", "- ").removeprefix("+").strip()
    return Formula(
        str(result.name),
        columns,
        text,
        lambda frame: frame[columns].to_numpy() @ slopes + intercept,
        match_fraction,
    )


def _select_complete_cases(numbers: pd.DataFrame) -> pd.DataFrame:
    """Return the rows without missing values.

    Constant columns are dropped, as is any column whose missing values would leave under 20% of the
    rows.
    """
    values = numbers.to_numpy(dtype=float)
    is_present = ~np.isnan(values)
    is_complete, is_kept = np.ones(len(numbers), dtype=bool), np.zeros(values.shape[1], dtype=bool)
    for index in np.argsort(-is_present.sum(axis=0), kind="stable"):
        remains_complete = is_complete & is_present[:, index]
        if remains_complete.sum() >= 0.2 * len(numbers):
            is_complete, is_kept[index] = remains_complete, True
    is_kept &= (values[is_complete] != values[is_complete][:1]).any(axis=0)
    return pd.DataFrame(
        values[is_complete][:, is_kept], numbers.index[is_complete], numbers.columns[is_kept]
    )

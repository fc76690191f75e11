"""A step for arithmetic on columns. Its formula is interpreted, and never executed as code."""

import ast
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.core.columns import Columns
from tabstudy.core.errors import ConfigError, check_name
from tabstudy.features.step import Step, match_columns

_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS: dict[str, Any] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log": np.log,
    "log1p": np.log1p,
    "exp": np.exp,
    "min": np.minimum,
    "max": np.maximum,
}


@dataclass(kw_only=True, eq=False, repr=False)
class Formula(Step):
    """Add the column `name` from a formula such as `debt / (income + 1)`.

    A column name that is not an identifier goes in backticks. A non-finite result is missing.
    """

    replaces = "any"
    formula: str
    name: str

    @property
    def referenced_columns(self) -> list[str]:
        """The columns that the formula refers to."""
        return _list_columns(_parse_formula(self.formula))

    def select_columns(self, frame: Columns) -> list[str]:
        if self.columns is not None:
            raise ConfigError(
                f"columns must not be set, since the formula names them; got {self.columns}."
            )
        if not self.referenced_columns:
            raise ConfigError(f'formula must name at least one column; got "{self.formula}".')
        for name in self.referenced_columns:
            check_name("column", name, frame)
        return match_columns(frame, self.referenced_columns, self.reads)

    def make(self, frame: pd.DataFrame) -> Columns:
        values = _evaluate_term(_parse_formula(self.formula), frame)
        return {self.name: np.where(np.isfinite(values), values, np.nan)}


@cache
def _parse_formula(formula: str) -> Any:
    """Parse `formula` to a term: a float, a column name, or a tuple (function, *terms)."""
    try:
        expression = re.sub(r"`([^`]*)`", lambda quoted: repr(quoted[1]), formula.strip())
        return _build_term(ast.parse(expression, mode="eval").body)
    except (SyntaxError, RecursionError, OverflowError) as error:
        raise ConfigError(f'cannot read the formula "{formula}": {error}') from None


def _build_term(node: ast.expr) -> Any:
    match node:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return name
        case ast.Constant(value=int(number) | float(number)):
            return float(number)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)], _build_term(left), _build_term(right)
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], _build_term(operand)
        case ast.Call(ast.Name(id=name), arguments, []) if name in _FUNCTIONS:
            if len(arguments) == _FUNCTIONS[name].nin:
                return _FUNCTIONS[name], *map(_build_term, arguments)
    raise ConfigError(
        f'"{ast.unparse(node)}" is not arithmetic. A formula may hold columns, numbers, '
        "+ - * / // % **, abs, sqrt, log, log1p and exp, and min and max of two."
    )


def _list_columns(term: Any) -> list[str]:
    if isinstance(term, tuple):
        return [name for argument in term[1:] for name in _list_columns(argument)]
    return [term] if isinstance(term, str) else []


def _evaluate_term(term: Any, frame: pd.DataFrame) -> Any:
    if isinstance(term, tuple):
        return term[0](*(_evaluate_term(argument, frame) for argument in term[1:]))
    return frame[term].to_numpy(dtype=float) if isinstance(term, str) else term

"""Tabular machine learning as diffable experiments."""

from tabstudy.api import load, study

__all__ = ["load", "study"]
__version__ = "0.3.0"

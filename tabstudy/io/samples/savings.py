"""Synthetic households, whose savings target is uniform noise within three income brackets."""

from pathlib import Path

import numpy as np
import pandas as pd

# The minimum and maximum fraction of its income that a household spends on each category.
_INCOME_FRACTION_RANGES = {
    "Loan_Repayment": (0.05, 0.20),
    "Insurance": (0.02, 0.05),
    "Groceries": (0.10, 0.15),
    "Transport": (0.05, 0.08),
    "Eating_Out": (0.02, 0.05),
    "Entertainment": (0.02, 0.05),
    "Utilities": (0.04, 0.08),
    "Healthcare": (0.03, 0.05),
    "Education": (0.05, 0.10),
    "Miscellaneous": (0.01, 0.03),
}


def write_sample(path: Path, row_count: int = 4_000, seed: int = 0) -> None:
    """Write a CSV file of `row_count` households to `path`."""
    rng = np.random.RandomState(seed)
    income = rng.lognormal(np.log(30_000), 0.8, row_count).round(2)
    tier = rng.choice(3, row_count, p=[0.3, 0.5, 0.2])
    dependents = rng.randint(0, 5, row_count)
    expenses = pd.DataFrame({"Rent": income * np.array([0.3, 0.2, 0.15])[tier]})
    for name, (low, high) in _INCOME_FRACTION_RANGES.items():
        expenses[name] = income * rng.uniform(low, high, row_count)
    expenses["Loan_Repayment"] *= rng.rand(row_count) < 0.4
    expenses["Education"] *= dependents > 0

    bracket = np.searchsorted([40_000, 100_000], income)
    percentage = rng.uniform(np.array([5, 10, 15])[bracket], np.array([10, 15, 25])[bracket])
    disposable = income - expenses.sum(axis=1)
    frame = pd.DataFrame(
        {
            "Income": income,
            "Age": rng.randint(18, 65, row_count),
            "Dependents": dependents,
            "Occupation": rng.choice(
                ["Professional", "Retired", "Self_Employed", "Student"], row_count
            ),
            "City_Tier": np.array(["Tier_1", "Tier_2", "Tier_3"])[tier],
            **expenses,
            "Desired_Savings_Percentage": percentage,
            "Desired_Savings": np.clip(disposable, 0, income * percentage / 100),
            "Disposable_Income": disposable,
        }
    )
    for name in list(_INCOME_FRACTION_RANGES)[2:]:
        low, high = (0, 0.05) if name in ("Healthcare", "Education") else (0.05, 0.3)
        frame[f"Potential_Savings_{name}"] = expenses[name] * rng.uniform(low, high, row_count)
    frame.round(2).to_csv(path, index=False, lineterminator="\r\n")

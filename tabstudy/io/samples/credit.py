"""Synthetic customers over eight months, with each type of corruption in the Kaggle file."""

from pathlib import Path

import numpy as np
import pandas as pd

_MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August"]
_OCCUPATIONS = [
    "Accountant",
    "Architect",
    "Developer",
    "Doctor",
    "Lawyer",
    "Media_Manager",
    "Teacher",
]
_LOANS = [
    "Auto Loan",
    "Not Specified",
    "Payday Loan, and Student Loan",
    "Auto Loan, Personal Loan, and Mortgage Loan",
]
_BEHAVIOURS = [
    f"{spending_level}_spent_{value}_value_payments"
    for spending_level in ("Low", "High")
    for value in ("Small", "Medium", "Large")
]
# By column, the probability of each replacement template. {} stands for the clean cell.
_CORRUPTIONS = {
    "Name": {"": 0.1},
    "Age": {"-500": 0.01, "8688": 0.02, "{}_": 0.05},
    "SSN": {"#F%$D@*&8": 0.055},
    "Occupation": {"_______": 0.07},
    "Annual_Income": {"23834698.0": 0.01, "{}_": 0.07},
    "Monthly_Inhand_Salary": {"": 0.15},
    "Num_Bank_Accounts": {"1798": 0.013, "-1": 0.002},
    "Num_Credit_Card": {"1499": 0.02},
    "Interest_Rate": {"5799": 0.02},
    "Num_of_Loan": {"-100": 0.04, "1496": 0.005, "{}_": 0.05},
    "Type_of_Loan": {"": 0.11},
    "Num_of_Delayed_Payment": {"4399": 0.007, "{}_": 0.03, "": 0.07},
    "Changed_Credit_Limit": {"_": 0.02},
    "Num_Credit_Inquiries": {"2593.0": 0.017, "": 0.02},
    "Credit_Mix": {"_": 0.2},
    "Outstanding_Debt": {"{}_": 0.01},
    "Credit_History_Age": {"NA": 0.09},
    "Payment_of_Min_Amount": {"NM": 0.12},
    "Total_EMI_per_month": {"82398.0": 0.03},
    "Amount_invested_monthly": {"__10000__": 0.043, "": 0.045},
    "Payment_Behaviour": {"!@9#%8": 0.076},
    "Monthly_Balance": {"__-333333333333333333333333333__": 0.002, "": 0.012},
}


def write_sample(path: Path, row_count: int = 8_000, seed: int = 0) -> None:
    """Write a CSV file of `row_count` rows, rounded down to whole customers, to `path`."""
    rng = np.random.RandomState(seed)
    frame = _generate_customers(row_count // len(_MONTHS), rng).astype(str)
    for name, probabilities in _CORRUPTIONS.items():
        for pattern, probability in probabilities.items():
            is_corrupted = rng.rand(len(frame)) < probability
            frame.loc[is_corrupted, name] = frame.loc[is_corrupted, name].map(pattern.format)
    frame.to_csv(path, index=False, lineterminator="\n")


def _generate_customers(customer_count: int, rng: np.random.RandomState) -> pd.DataFrame:
    customer = np.repeat(np.arange(customer_count), len(_MONTHS))
    month = np.tile(np.arange(len(_MONTHS)), customer_count)
    row_count = len(customer)
    risk = rng.randn(customer_count)[customer]

    def draw_feature(
        mean: float, slope: float, customer_std: float, max_value: float, monthly_std: float = 0
    ) -> np.ndarray:
        """Draw mean + slope * risk + customer noise + monthly noise, clipped to [0, max_value]."""
        level = mean + slope * risk + customer_std * rng.randn(customer_count)[customer]
        return np.asarray(
            np.clip(level + monthly_std * rng.randn(row_count), 0, max_value).round(2)
        )

    income = np.exp(draw_feature(10.5, -0.3, 0.6, 12.1)).round(2)
    history_months = draw_feature(220, -60, 70, 400).astype(int) + month
    # The target has a per-customer effect that no feature shows, so a split by row leaks it.
    latent_score = -risk + 0.6 * rng.randn(customer_count)[customer] + 0.25 * rng.randn(row_count)
    return pd.DataFrame(
        {
            "ID": [
                hex(0x1602 + 12 * customer_index + month_index)
                for customer_index, month_index in zip(customer, month, strict=True)
            ],
            "Customer_ID": [f"CUS_{0x1000 + customer_index:#x}" for customer_index in customer],
            "Month": np.array(_MONTHS)[month],
            "Name": [f"Customer {customer_index:05}" for customer_index in customer],
            "Age": 14 + draw_feature(20, -3, 10, 42).astype(int),
            "SSN": [
                f"000-{customer_index // 10_000:02}-{customer_index % 10_000:04}"
                for customer_index in customer
            ],
            "Occupation": rng.choice(_OCCUPATIONS, customer_count)[customer],
            "Annual_Income": income,
            "Monthly_Inhand_Salary": (income / 12 * draw_feature(1, 0, 0.04, 2)).round(2),
            "Num_Bank_Accounts": draw_feature(5.5, 1.6, 2, 10).astype(int),
            "Num_Credit_Card": draw_feature(5.5, 1.2, 1.6, 10).astype(int),
            "Interest_Rate": 1 + draw_feature(14, 6.5, 5, 33).astype(int),
            "Num_of_Loan": draw_feature(4, 1.5, 1.8, 9).astype(int),
            "Type_of_Loan": rng.choice(_LOANS, customer_count)[customer],
            "Delay_from_due_date": draw_feature(21, 10, 9, 67, monthly_std=2).astype(int),
            "Num_of_Delayed_Payment": draw_feature(13, 4, 4, 28, monthly_std=1).astype(int),
            "Changed_Credit_Limit": draw_feature(10, 2.5, 6, 36, monthly_std=1),
            "Num_Credit_Inquiries": draw_feature(6, 2.5, 2.5, 17).round(),
            "Credit_Mix": np.array(["Good", "Standard", "Bad"])[
                np.searchsorted([4.5, 5.8], draw_feature(5, 1, 0.5, 10))
            ],
            "Outstanding_Debt": draw_feature(1400, 800, 700, 5000),
            "Credit_Utilization_Ratio": draw_feature(32, -0.5, 1, 50, monthly_std=5),
            "Credit_History_Age": [
                f"{months // 12} Years and {months % 12} Months" for months in history_months
            ],
            "Payment_of_Min_Amount": np.where(draw_feature(5, 1, 0.6, 10) > 4.7, "Yes", "No"),
            "Total_EMI_per_month": draw_feature(110, 25, 80, 1500),
            "Amount_invested_monthly": (income * rng.uniform(0.001, 0.008, row_count)).round(2),
            "Payment_Behaviour": rng.choice(_BEHAVIOURS, row_count),
            "Monthly_Balance": (200 + income * rng.uniform(0.002, 0.006, row_count)).round(2),
            "Credit_Score": np.array(["Poor", "Standard", "Good"])[
                np.searchsorted([-0.66, 1.1], latent_score)
            ],
        }
    )

import pandas as pd

from tabstudy.preparation.keys import compute_row_keys


def test_row_key_is_independent_of_other_rows():
    timestamps = pd.to_datetime(["2024-05-01 00:00", "2024-05-01 06:00"])
    frame = pd.DataFrame({"who": ["a", "a"], "when": timestamps})
    keys = compute_row_keys(frame, ["who", "when"])
    assert compute_row_keys(frame[:1], ["who", "when"])[0] == keys[0] != keys[1]

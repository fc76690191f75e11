"""Complete reports on tables with edge-case shapes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabstudy.report import contents
from tabstudy.report.document import Report
from tabstudy.report.pages import render_study_page
from tabstudy.report.parts.inputs import load_evaluation
from tests.report.cases import build_evidence, get_default_evidence
from tests.support import generate_frame, make_model_config

pytestmark = pytest.mark.usefixtures("refit_in_process")

ROW_INDICES = np.arange(400)
MODELS = {
    "tree": make_model_config("tree"),
    "linear": make_model_config("linear"),
    "baseline": make_model_config("baseline"),
}
SHAPES = {
    "twelve rows": (generate_frame(rows=12), {"split": {"folds": 2}}),
    "a few numbers": (generate_frame(0, rows=12), {"split": {"folds": 2}}),
    "one category": (generate_frame(3)[["kind", "y"]], {}),
    "columns that never vary": (generate_frame(0).assign(a=1.0, b=np.nan, kind="red"), {}),
    "columns that are never filled together": (
        generate_frame(0).assign(
            a=lambda frame: frame["a"].mask(ROW_INDICES % 2 == 0),
            b=lambda frame: frame["b"].mask(ROW_INDICES % 2 == 1),
        ),
        {},
    ),
    "a value for each row": (
        generate_frame().assign(kind=ROW_INDICES.astype(str)),
        {"report": {"subgroups": ["kind", "a"]}},
    ),
    "a very rare class": (
        generate_frame().assign(y=np.where(ROW_INDICES < 2, "q", "p")),
        {"metrics": ["log_loss", "f1"]},
    ),
    "forty classes": (
        generate_frame().assign(y=[f"class {index % 40}" for index in ROW_INDICES]),
        {},
    ),
    "a target that is nearly always zero": (
        generate_frame(0).assign(y=(ROW_INDICES < 3) * 5.0),
        {},
    ),
    "weights of zero": (
        generate_frame().assign(w=(ROW_INDICES % 3).astype(float)),
        {"weight": "w", "decision": {"costs": {"q": 5}}, "metrics": ["cost"]},
    ),
    "only a baseline": (generate_frame(), {"models": {"baseline": make_model_config("baseline")}}),
    "margins": (
        generate_frame(3),
        {"models": {"svm": make_model_config("svm")}, "calibrate": False},
    ),
    "a model called blend": (generate_frame(), {"models": {"blend": make_model_config("tree")}}),
    "columns called as the report's own": (
        generate_frame(0).rename(columns={"a": "column", "b": "rows", "kind": "value"}),
        {},
    ),
    "many columns": (
        pd.concat(
            [
                pd.DataFrame(np.random.RandomState(1).rand(60, 120)).add_prefix("x"),
                generate_frame(0, 60),
            ],
            axis=1,
        ),
        {},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_report_has_no_undefined_values(shape, tmp_path):
    frame, settings = SHAPES[shape]
    contents.save_report(
        contents.build_report(build_evidence(frame, **{"models": MODELS} | settings)), tmp_path
    )
    report = Report.load(tmp_path)
    assert "Scorecard" in render_study_page(report)
    assert not re.search(r"\b(nan|inf|None)\b(?! of)", report.model_dump_json())


def test_lazy_predictions_give_same_report(tmp_path):
    get_default_evidence().evaluation.save(tmp_path)
    saved = replace(get_default_evidence(), evaluation=load_evaluation(tmp_path))
    assert (
        contents.build_report(saved).model_dump_json()
        == contents.build_report(get_default_evidence()).model_dump_json()
    )

"""The commands of docs/decisions.md, and their model in an environment of only its requirements."""

import json
import re
import shlex
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement

from tabstudy.workflows.init import create_repository
from tests.support import ROOT, Repo

pytestmark = pytest.mark.long

SCORING_SCRIPT = """
import importlib.util, json, sys, tabstudy
assert not any(importlib.util.find_spec(name) for name in ("dvc", "hydra", "typer"))
print(json.dumps(tabstudy.load(sys.argv[1]).predict_proba(sys.argv[2])[:, 1].tolist()))
"""


def generate_loans(row_count, seed):
    random = np.random.RandomState(seed)
    frame = pd.DataFrame({"loan_id": [f"L{seed}-{index}" for index in range(row_count)]})
    frame["int_rate"] = random.uniform(5, 25, row_count).round(1)
    frame["income"] = random.lognormal(10, 0.5, row_count).round()
    frame["exposure"] = random.randint(1, 4, row_count)
    probability = 1 / (1 + np.exp(8.5 - 0.28 * frame["int_rate"]))
    return frame.assign(status=np.where(random.rand(row_count) < probability, "bad", "good"))


APPLICATIONS = generate_loans(200, seed=1).drop(columns=["status", "exposure"])


def link_distributions(names, site_packages):
    """Link the named distributions and their dependencies from the tests' own environment."""
    for name in names:
        distribution = metadata.distribution(name)
        entries = {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}
        if missing := [entry for entry in entries if not (site_packages / entry).exists()]:
            for entry in missing:
                (site_packages / entry).symlink_to(distribution.locate_file(entry))
            dependencies = [
                requirement.name
                for requirement in map(Requirement, distribution.requires or ())
                if not requirement.marker or requirement.marker.evaluate({"extra": ""})
            ]
            link_distributions(dependencies, site_packages)


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    """A new repository in which the page's commands have run."""
    repo = Repo(create_repository(tmp_path_factory.mktemp("loans"), include_examples=False).root)
    generate_loans(1500, seed=0).to_csv(repo.root / "loans.csv", index=False)
    APPLICATIONS.to_csv(repo.root / "applications.csv", index=False)
    study_path = repo.root / "conf/study/loans.yaml"
    page = (ROOT / "docs/decisions.md").read_text()
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "yaml":
            study_path.write_text(re.sub(r"(?m)^metrics:.*\n", block, study_path.read_text()))
        else:
            for line in block.splitlines():
                repo.run(*shlex.split(line))
    return repo


@pytest.fixture(scope="module")
def scored(loans):
    return pd.read_csv(loans.root / "scored.csv")


@pytest.fixture(scope="module")
def requirement_names(loans):
    return re.findall(
        r"(?m)^([\w-]+)==", (loans.root / "models/loans/requirements.txt").read_text()
    )


def test_rows_keep_their_identifiers(scored):
    assert list(scored["loan_id"]) == list(APPLICATIONS["loan_id"])


def test_prediction_minimizes_expected_cost(scored):
    assert list(scored["prediction"] == "bad") == list(scored["probability_bad"] > 1 / 11)


def test_first_reason_is_the_true_cause(scored):
    reasons = scored["reason_1"][APPLICATIONS["int_rate"] > 23]
    assert reasons.str.match("int_rate = .* raises status bad").mean() > 0.9


def test_champion_costs_less_than_baseline(loans):
    costs = {name: metrics["cv"]["cost"] for name, metrics in loans.metrics().items()}
    assert costs["loans/champion"] < costs["loans/baseline"] - 0.05


def test_requirements_omit_pipeline_libraries(requirement_names):
    assert "scikit-learn" in requirement_names
    assert not {"dvc", "hydra-core", "plotly"} & set(requirement_names)


def test_model_predicts_with_only_its_requirements(loans, scored, requirement_names, tmp_path):
    deployment = Repo(tmp_path)
    deployment.run("python", "-m", "venv", "--without-pip", "env")
    (site_packages,) = (tmp_path / "env/lib").glob("*/site-packages")
    (site_packages / "tabstudy").symlink_to(ROOT / "tabstudy")
    link_distributions(requirement_names, site_packages)
    (loans.root / "models/loans").copy(tmp_path / "model")
    arguments = ("model", loans.root / "applications.csv")
    actual = json.loads(deployment.run("env/bin/python", "-c", SCORING_SCRIPT, *arguments))
    assert actual == pytest.approx(list(scored["probability_bad"]), abs=1e-6)

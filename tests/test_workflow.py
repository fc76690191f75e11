"""The steps of the pull-request workflow, run as GitHub runs them."""

import re
from dataclasses import dataclass

import pytest
from dvc.config import Config

from tabstudy.core.yaml_files import read_yaml
from tests.churn import copy_repo, run_shell_script
from tests.support import ENVIRONMENT, ROOT, Repo

pytestmark = pytest.mark.long

JOB = read_yaml(ROOT / ".github/workflows/review.yml")["jobs"]["review"]
PULL, REPRODUCE, REVIEW = (step["run"] for step in JOB["steps"][3:6])
CREDENTIALS = "export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy\n"
SERVER_SCRIPT = """
import logging, threading, urllib.request
from moto.server import ThreadedMotoServer
logging.disable()
server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
server.start()
url = "http://127.0.0.1:%d" % server.get_host_and_port()[1]
urllib.request.urlopen(urllib.request.Request(url + "/team", method="PUT"))
print(url, flush=True)
threading.Event().wait()
"""


@pytest.fixture(scope="module")
def s3_url(tmp_path_factory):
    """The URL of an S3 server on loopback. Commands can reach no real account's credentials."""
    directory = tmp_path_factory.mktemp("s3")
    (directory / "empty").touch()
    files = ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG")
    settings = dict.fromkeys(files, str(directory / "empty"))
    settings |= {"AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "127.0.0.1"}
    with pytest.MonkeyPatch.context() as monkeypatch:
        for name in [name for name in ENVIRONMENT if name.startswith("AWS_")]:
            monkeypatch.delitem(ENVIRONMENT, name)
        for name, value in settings.items():
            monkeypatch.setitem(ENVIRONMENT, name, value)
        with Repo(directory).start("python", "-c", SERVER_SCRIPT) as server:
            try:
                url = server.stdout.readline().strip()
                assert url.startswith("http://127.0.0.1:"), url
                yield url
            finally:
                server.kill()


@dataclass(frozen=True)
class JobRun:
    runner: Repo
    log: str
    summary: str
    pip_log: str


def configure_remote(repo, endpoint_url, **options):
    """Add a default remote with `options` to the DVC config that git tracks."""
    with Config(str(repo.root / ".dvc")).edit() as config:
        config["core"]["remote"] = "shared"
        config["remote"]["shared"] = {"endpointurl": endpoint_url, **options}


def run_failing_step(runner, script, temp_directory):
    return runner.fail("bash", "-eo", "pipefail", "-c", script, RUNNER_TEMP=str(temp_directory))


@pytest.fixture(scope="module")
def pull_request(built_tiny, tmp_path_factory, s3_url):
    """A fresh clone of a pull request's merge commit, whose base branch has since moved on."""
    directory = tmp_path_factory.mktemp("pull-request")
    origin = copy_repo(built_tiny, directory / "origin")
    configure_remote(origin, s3_url, url="s3://team/cache")
    setup = """
        git commit --all -m remote
        dvc push data/local/t.dvc  # and no run, so that the base must be rebuilt
        git switch -c change
        dvc exp run --name stump -S studies.t.models.tree.params.max_depth=1
        tabstudy promote stump
        git commit --all -m stump
        dvc push
        git switch -c pull-request main && git merge --no-ff --no-edit change
        git switch main && git rm -r metrics && git commit -m 'main moves on'
        git clone --branch pull-request . ../clone
    """
    run_shell_script(origin, CREDENTIALS + setup)
    return Repo(directory / "clone")


@pytest.fixture(scope="module")
def job_run(pull_request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("job")
    runner = copy_repo(pull_request, directory / "runner")
    environment = JOB["env"] | {
        "RUNNER_TEMP": str(directory),
        "GITHUB_STEP_SUMMARY": str(directory / "summary"),
        "PIP_NO_INDEX": "1",
        "PIP_LOG": str(directory / "pip.log"),
    }
    logs = [
        run_shell_script(runner, CREDENTIALS + step, **environment)
        for step in (PULL, REPRODUCE, REVIEW)
    ]
    summary, pip_log = ((directory / name).read_text() for name in ("summary", "pip.log"))
    return JobRun(runner, "".join(logs), summary, pip_log)


def test_verify_fails_without_credentials(pull_request, tmp_path):
    output = run_failing_step(copy_repo(pull_request, tmp_path / "runner"), REPRODUCE, tmp_path)
    assert "- t: **not reproduced**" in output
    assert "Unable to locate credentials" in output


def test_exempt_study_needs_no_credentials(pull_request, tmp_path):
    output = run_shell_script(
        copy_repo(pull_request, tmp_path / "runner"), "tabstudy verify --exempt t"
    )
    assert "- t: not reproduced, and exempt" in output


def test_job_installs_remote_plugin(job_run):
    assert "dvc[s3]" in job_run.pip_log


def test_job_reuses_pulled_runs(job_run):
    assert "Running train" not in job_run.log


def test_job_rebuilds_base_that_was_not_pushed(job_run):
    assert "Rebuilding t of HEAD^1" in job_run.log


def test_summary_has_verification(job_run):
    assert "- t: matches" in job_run.summary


def test_summary_has_verdict(job_run):
    row = r"(?m)^\| champion: tree \| 0\.\d+ \| 0\.\d+ \| .* \| \*\*\w+\*\* \|"
    assert re.search(row, job_run.summary)


def test_summary_has_metrics_diff(job_run):
    assert "metrics/t/tree.json" in job_run.summary.partition("<details>")[2]


def test_verify_detects_edited_metric(job_run, tmp_path):
    runner = copy_repo(job_run.runner, tmp_path / "runner")
    runner.edit("metrics/t/tree.json", '"roc_auc": 0.', '"roc_auc": 1.')
    runner.commit()
    output = run_failing_step(runner, CREDENTIALS + REPRODUCE, tmp_path)
    assert "tree.cv.roc_auc is recorded as 1." in output


@pytest.fixture(scope="module")
def version_aware_template(built_tiny, tmp_path_factory, s3_url):
    directory = tmp_path_factory.mktemp("version-aware")
    origin = copy_repo(built_tiny, directory / "origin")
    configure_remote(origin, s3_url, url="s3://versioned/cache", version_aware=True)
    create_bucket = (
        f"import botocore.session as s; c = s.get_session().create_client('s3', "
        f"endpoint_url='{s3_url}'); c.create_bucket(Bucket='versioned'); "
        "c.put_bucket_versioning(Bucket='versioned', VersioningConfiguration={'Status': 'Enabled'})"
    )
    setup = f"""
        python -c "{create_bucket}"
        dvc push && git commit --all -m push && git tag base
        for depth in 1 2; do
            git switch -c depth$depth base
            sed -i.bak "s/max_depth: 6/max_depth: $depth/" conf/study/t.yaml
            tabstudy sync && tabstudy repro --no-report
            dvc push && git commit --all -m depth$depth
        done
        git clone . ../clone && cd ../clone && dvc pull
    """
    run_shell_script(origin, CREDENTIALS + setup)
    assert "version_id" in (directory / "clone/dvc.lock").read_text()
    return Repo(directory / "clone")


@pytest.fixture
def version_aware(version_aware_template, tmp_path):
    """A clone on the branch depth2 that has pulled from a `version_aware` remote."""
    return copy_repo(version_aware_template, tmp_path / "clone")


def test_version_aware_predict(version_aware, built_tiny):
    assert "prediction" in version_aware.run("tabstudy", "predict", "t", built_tiny.root / "t.csv")


def test_version_aware_review_fetches_base(version_aware):
    output = run_shell_script(version_aware, CREDENTIALS + "tabstudy review origin/depth1")
    assert re.search(r"\| champion: tree .*\*\*(better|noise)", output)
    assert "Rebuilding" not in output


def test_version_aware_repro_runs_nothing(version_aware):
    assert "Running" not in version_aware.run("tabstudy", "repro", "--no-report")


def test_version_aware_resolve_fetches_runs(version_aware):
    run_shell_script(
        version_aware, "git merge origin/depth1 || git checkout --theirs conf; git add conf"
    )
    assert "Running train" not in run_shell_script(version_aware, CREDENTIALS + "tabstudy resolve")
    assert version_aware.run("git", "diff", "origin/depth1", "metrics") == ""

"""Reviews of the study `t` against a base revision, and the check behind `--fail-on-worse`."""

import logging
import re

import pytest

from tabstudy import __version__
from tabstudy.config import synchronization
from tabstudy.config.composition import compose_params
from tabstudy.core.errors import TabstudyError
from tabstudy.core.library import compute_library_digest
from tabstudy.core.markdown import format_code
from tabstudy.core.repository import Repository
from tabstudy.core.yaml_files import read_yaml
from tabstudy.vcs.dvc_adapter.cache import Cache
from tabstudy.vcs.dvc_adapter.lockfile import parse_entries
from tabstudy.workflows.reproduce import reproduce_studies
from tabstudy.workflows.review import review_changes
from tabstudy.workflows.sync import sync_params
from tests.churn import copy_repo

STUDY_FILE = "conf/study/t.yaml"
OVERFIT = "studies.t.models.tree.params.min_samples_leaf=1"
ADD_BASELINE = "+model@studies.t.models.baseline=baseline"
WORSE_CHAMPION = r"\| champion: tree \| 0\.\d+ \| [\d.]+ \| \+[\d.]+ \(.* to .*\) \| \*\*worse"
PIN = '\n[tool.tabstudy]\nversion = "{}"\ndigest = "{}"\nrequirement = "tabstudy.whl"\n'


def apply_overrides(repo, *overrides):
    """Write params.yaml with Hydra overrides, as `dvc exp run` would."""
    repository, composition = Repository(repo.root), compose_params(repo.root / "conf", overrides)
    (repository / "params.yaml").write_text(composition.text)
    digests = synchronization.find_overrides(repository, composition.params)
    synchronization.write_overrides(repository, digests)


def run_overrides(repo, *overrides):
    apply_overrides(repo, *overrides)
    reproduce_studies(Repository(repo.root))


def run_review(repo):
    repository = Repository(repo.root)
    with repository.acquire_lock():
        return review_changes(repository)


def remove_cached_output(repo, output):
    """Remove an output of HEAD's evaluate stage, or of its .dvc file, from DVC's cache."""
    entry = parse_entries(repo.run("git", "show", "HEAD:dvc.lock"))["evaluate@t"]
    outputs = [*entry["outs"], *read_yaml(repo.root / "data/local/t.dvc")["outs"]]
    (checksum,) = (each["md5"] for each in outputs if each["path"] == output)
    Cache.from_default_location(Repository(repo.root)).get_path(checksum).unlink()


def commit_base_pin(repo, digest):
    """Commit a pin with `digest`, and leave a pin on the running library in the workspace."""
    pyproject = repo.root / "pyproject.toml"
    text = pyproject.read_text()
    pyproject.write_text(text + PIN.format(__version__, digest))
    identity = "-c", "user.name=test", "-c", "user.email=test@localhost"
    repo.run("git", *identity, "commit", "-m", "Pin", "pyproject.toml")
    pyproject.write_text(text + PIN.format(__version__, compute_library_digest()))


@pytest.fixture(scope="module")
def overfitted_template(built_tiny, tmp_path_factory):
    repo = copy_repo(built_tiny, tmp_path_factory.mktemp("overfitted") / "repo")
    repo.edit(STUDY_FILE, "  - _self_", "  - /model@models.baseline: baseline\n  - _self_")
    repo.edit(STUDY_FILE, "dataset: t", "dataset: t\nchampion: tree")
    sync_params(Repository(repo.root))
    reproduce_studies(Repository(repo.root))
    repo.commit()
    run_overrides(repo, OVERFIT)
    return repo


@pytest.fixture
def overfitted(overfitted_template, tmp_path):
    """A repository to change, whose champion is an overfitted and worse tree than that of main."""
    return copy_repo(overfitted_template, tmp_path / "mes études")


@pytest.fixture(scope="module")
def worse_review(overfitted_template):
    return run_review(overfitted_template)


@pytest.mark.long
def test_unsynced_conf_is_rejected(tiny):
    tiny.edit(STUDY_FILE, "max_depth: 6", "max_depth: 1")
    with pytest.raises(TabstudyError, match="stale: conf/ has changed"):
        run_review(tiny)


@pytest.mark.long
def test_stale_stage_is_rejected(tiny):
    apply_overrides(tiny, OVERFIT)
    with pytest.raises(TabstudyError, match=r"stale: .*train@t-tree"):
        run_review(tiny)


@pytest.mark.long
def test_changed_setting_is_listed(worse_review):
    assert (
        "| `studies.t.models.tree.params.min_samples_leaf` | `20` | `1` |" in worse_review.markdown
    )


@pytest.mark.long
def test_worse_champion_has_interval_and_verdict(worse_review):
    assert re.search(WORSE_CHAMPION, worse_review.markdown)


@pytest.mark.long
def test_unchanged_model_is_omitted(worse_review):
    assert "| baseline" not in worse_review.markdown


@pytest.mark.long
def test_exemption_does_not_cover_worse_champion(worse_review):
    with pytest.raises(TabstudyError, match=r"The champion is worse in: t \(log_loss"):
        worse_review.check_not_worse(["t"])


@pytest.mark.long
def test_default_base_is_master(tiny):
    tiny.run("git", "branch", "--move", "main", "master")
    assert "review against `master`" in run_review(tiny).markdown


@pytest.mark.long
def test_fail_on_worse_checks_secondary_metrics(tiny):
    run_overrides(tiny, "studies.t.decision.threshold=0.999")
    output = tiny.fail("tabstudy", "review", "--fail-on-worse")
    assert re.search(r"\| champion: .*\*\*unchanged", output)
    assert re.search(r"\| `accuracy` of the champion \| 0\.8\d* \| 0\.7.*\*\*worse", output)
    assert "error: The champion is worse in: t (accuracy)." in output


@pytest.mark.long
def test_baseline_champion_is_worse_on_same_folds(tiny):
    run_overrides(tiny, ADD_BASELINE, "studies.t.champion=baseline", "studies.t.split.allow=text")
    with pytest.raises(TabstudyError, match="The champion is worse in: t"):
        run_review(tiny).check_not_worse([])


@pytest.mark.long
def test_identical_predictions_are_unchanged(tiny):
    run_overrides(tiny, "studies.t.split.allow=text")
    review = run_review(tiny)
    assert set(re.findall(r"\| \*\*(.*?)\*\* \|", review.markdown)) == {"unchanged"}
    review.check_not_worse([])


@pytest.mark.long
def test_different_folds_fail_unless_exempt(tiny):
    run_overrides(tiny, "studies.t.split.folds=3")
    with pytest.raises(TabstudyError, match=r"t is not comparable.*add `--exempt t`"):
        run_review(tiny).check_not_worse([])
    output = tiny.run("tabstudy", "review", "--fail-on-worse", "--exempt", "t")
    assert "**not comparable**: the folds changed" in output


@pytest.mark.long
def test_different_rows_are_not_comparable(tiny):
    run_overrides(tiny, "studies.t.split.test_size=0.3")
    assert "**not comparable**: the training and test rows changed" in run_review(tiny).markdown


@pytest.mark.long
def test_base_without_data_fails_unless_exempt(overfitted):
    for output in ("data/evaluated/t", "t"):
        remove_cached_output(overfitted, output)
    review = run_review(overfitted)
    assert "**not reproduced**: `the data of main is in no cache" in review.markdown
    with pytest.raises(TabstudyError, match="add `--exempt t`"):
        review.check_not_worse([])
    review.check_not_worse(["t"])


@pytest.mark.long
def test_base_with_other_pin_uses_stored_predictions(overfitted, caplog):
    commit_base_pin(overfitted, "0" * 16)
    with caplog.at_level(logging.INFO, "tabstudy"):
        assert re.search(WORSE_CHAMPION, run_review(overfitted).markdown)
    assert "Rebuilding" not in caplog.text


@pytest.mark.long
def test_base_with_other_pin_is_not_rebuilt(overfitted):
    commit_base_pin(overfitted, "0" * 16)
    remove_cached_output(overfitted, "data/evaluated/t")
    review = run_review(overfitted)
    assert "**not reproduced**: `main pins another version of tabstudy" in review.markdown
    assert review.missing_verdicts == {"t": "not reproduced"}


@pytest.mark.long
def test_base_with_same_pin_is_rebuilt(overfitted):
    commit_base_pin(overfitted, compute_library_digest())
    remove_cached_output(overfitted, "data/evaluated/t")
    output = overfitted.run("tabstudy", "review")
    assert "Rebuilding t of main" in output
    assert re.search(WORSE_CHAMPION, output)


def test_user_text_stays_inside_code_span():
    assert format_code("a`<b>\n@x") == "`` a`<b> @x ``"

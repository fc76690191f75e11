"""`upgrade`, of a repository with a pin and of those that 0.1.0 and 0.2.0 wrote."""

import shutil
import signal
import sys
import tomllib

import pytest

from tabstudy import __version__
from tabstudy.core import filesystem
from tabstudy.core.errors import TabstudyError
from tabstudy.core.pin import check_pin, read_pin
from tabstudy.core.repository import Repository
from tabstudy.workflows import sync, template
from tabstudy.workflows.init import create_repository
from tabstudy.workflows.upgrade import upgrade_repository
from tests.support import KILLED, ROOT, Repo
from tests.workflows.installation import (
    ONE_TREE_STUDY,
    IsolatedRepo,
    add_churn_study,
    create_environment,
)

RELEASE_COMMITS = {"0.1.0": "691cd6c", "0.2.0": "36af720"}
OLD_TABSTUDY = ("python", "-m", "tabstudy")  # the copy in the working directory
PREDICT = ("predict", "churn", "../customers.csv")
USER_PATHS = (
    *("conf/study/churn.yaml", "conf/dataset", "custom/steps.py", "data/local", "metrics"),
    *("models", ".dvc/config"),
)
CUSTOM_STEP = """\
class Squared:
    def fit(self, frame, target):
        return self

    def transform(self, frame):
        return (frame**2).add_suffix("_squared")
"""
CUSTOM_FEATURES = """\
features:
  raw:
    squares: {kind: custom.steps.Squared, columns: [spend]}
"""
DATASET = "source: local\nfiles: {train: data.csv}\ncolumns: {spend: number, churned: category}\n"


def read_user_files(repo):
    roots = [repo.root / name for name in USER_PATHS]
    paths = [path for root in roots for path in (root, *root.rglob("*"))]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def run_upgrade(repo, force=False):
    repository = Repository(repo.root)
    with repository.acquire_lock():
        return upgrade_repository(repository, force)


@pytest.fixture(scope="module")
def pinned_original(tmp_path_factory):
    """A repository with a study, as another commit of tabstudy would have written it."""
    repository = create_repository(tmp_path_factory.mktemp("pinned"), include_examples=False)
    repo = Repo(repository.root)
    old_files = {
        "stages/train.py": "# an earlier version\n",
        "stages/obsolete.py": "",
        "conf/model/tree.yaml": (ROOT / "conf/model/tree.yaml")
        .read_text()
        .replace("params:\n", "params:\n  min_samples_split: 7\n", 1),
        "conf/model/knn.yaml": "# an earlier version\n",
    }
    user_files = {"conf/dataset/churn.yaml": DATASET, "conf/study/churn.yaml": ONE_TREE_STUDY}
    for name, text in (old_files | user_files).items():
        filesystem.write_text(repository / name, text)
    record = filesystem.read_json(repository / template.RECORD)
    record["files"] |= {
        n: template.compute_checksum(text.encode()) for n, text in old_files.items()
    }
    filesystem.write_json(repository / template.RECORD, record)
    entries = "  - dataset@datasets.churn: churn\n  - study@studies.churn: churn\n"
    repo.edit("conf/config.yaml", "  - _self_\n", f"  - _self_\n{entries}")
    sync.sync_params(repository)
    repo.edit("pyproject.toml", read_pin(repo.root).digest, "0" * 16)
    repo.commit()
    return repo


@pytest.fixture
def pinned(pinned_original, tmp_path):
    return Repo(shutil.copytree(pinned_original.root, tmp_path / "pinned"))


def test_pin_moves(pinned):
    with pytest.raises(TabstudyError, match="the repository pins"):
        check_pin(pinned.root)
    run_upgrade(pinned)
    check_pin(pinned.root)


def test_unedited_files_are_replaced_or_removed(pinned):
    run_upgrade(pinned)
    assert (pinned.root / "stages/train.py").read_text() == (ROOT / "stages/train.py").read_text()
    assert not (pinned.root / "stages/obsolete.py").exists()


def test_second_upgrade_changes_nothing(pinned):
    run_upgrade(pinned)
    assert run_upgrade(pinned) is None


def test_new_defaults_are_listed(pinned):
    changes = [str(change) for change in run_upgrade(pinned).changed_settings]
    assert changes == ["studies.churn.models.tree.params.min_samples_split: 7 -> (none)"]


def test_users_dependencies_survive(pinned):
    pinned.edit("pyproject.toml", "dependencies = []", '# ours\ndependencies = ["shap"]')
    run_upgrade(pinned)
    text = (pinned.root / "pyproject.toml").read_text()
    assert tomllib.loads(text)["project"]["dependencies"] == ["shap"]
    assert "# ours" in text


def test_edited_model_is_kept(pinned):
    pinned.edit("conf/model/knn.yaml", "an earlier", "our")
    assert run_upgrade(pinned).kept_edits == ["conf/model/knn.yaml"]
    assert (pinned.root / "conf/model/knn.yaml").read_text() == "# our version\n"


def test_ignore_patterns_are_merged(pinned):
    pinned.edit(".gitignore", "/data/evaluated/\n", "/notes/\n")
    run_upgrade(pinned)
    ignored = ["notes/a", "data/evaluated/a"]
    assert pinned.run("git", "check-ignore", *ignored).split() == ignored


@pytest.mark.parametrize(
    ("path", "old", "new", "force", "message"),
    [
        ("stages/train.py", "an earlier", "our", False, "tabstudy's:\n  stages/train.py\n"),
        ("stages/train.py", "an earlier", "our", True, "Commit these first"),
        ("params.yaml", "seed: 42", "seed: 7", True, "split.seed: 7"),
        ("pyproject.toml", f'version = "{__version__}"', 'version = "99.0.0"', True, "is newer"),
    ],
    ids=["edited_stage", "uncommitted_edit", "edited_params", "newer_pin"],
)
def test_refusal_changes_nothing(pinned, path, old, new, force, message):
    pinned.edit(path, old, new)
    with pytest.raises(TabstudyError, match=message):
        run_upgrade(pinned, force)
    assert pinned.changes() == f" M {path}\n"


def test_force_replaces_a_committed_edit(pinned):
    pinned.edit("stages/train.py", "an earlier", "our")
    pinned.commit()
    run_upgrade(pinned, force=True)
    assert "-# our version" in pinned.run("git", "diff", "stages/train.py")


def test_deleted_params_are_composed_again(pinned):
    (pinned.root / "params.yaml").unlink()
    run_upgrade(pinned)
    assert "churn" in Repository(pinned.root).read_params()["studies"]


def test_refused_settings_change_nothing(pinned):
    pinned.edit("conf/study/churn.yaml", "target:", "owner: me\ntarget:")
    pinned.edit("params.yaml", "    target:", "    owner: me\n    target:")
    pinned.commit()
    with pytest.raises(TabstudyError, match=r'(?s)refuses the settings.*unknown key "owner"'):
        run_upgrade(pinned)
    assert pinned.changes() == ""


def test_failed_write_is_rolled_back(pinned, monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(sync, "write_params", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        run_upgrade(pinned)
    assert pinned.changes() == ""


@pytest.mark.long
def test_make_install_follows_the_pin(pinned):
    pinned = IsolatedRepo(pinned.root)
    site_packages = create_environment(pinned)
    pinned.run("make", "install")
    (site_packages / "tabstudy/api.py").write_text("load = study = None  # another commit\n")
    run_upgrade(pinned)
    pinned.run("make", "install")
    assert pinned.run(".venv/bin/tabstudy", "--version") == f"tabstudy {__version__}\n"


@pytest.fixture
def released(version, tmp_path):
    """A repository that the release `version` wrote, with a study that it trained."""
    archive = tmp_path / "release.tar"
    if Repo(ROOT).attempt("git", "archive", "--output", archive, RELEASE_COMMITS[version])[0]:
        pytest.skip("This clone lacks tabstudy's own history.")
    shutil.unpack_archive(archive, tmp_path / "release")
    Repo(tmp_path / "release").run(*OLD_TABSTUDY, "init", tmp_path / "old", "--no-examples")
    repo = IsolatedRepo(tmp_path / "old")
    filesystem.write_text(repo.root / "custom/steps.py", CUSTOM_STEP)
    if version == "0.1.0":  # it has no custom steps, and its `repro` always builds the report
        add_churn_study(repo, OLD_TABSTUDY)
        repo.run("python", "-c", "from tabstudy.experiments import runner; runner.reproduce('.')")
    else:
        add_churn_study(repo, OLD_TABSTUDY, ONE_TREE_STUDY + CUSTOM_FEATURES)
        repo.run(*OLD_TABSTUDY, "repro", "--no-report")
    repo.commit()
    return repo


@pytest.mark.long
@pytest.mark.parametrize("version", RELEASE_COMMITS)
def test_release_is_upgraded_with_its_work_intact(released, version):
    repo, newer = released, Repo(released.root)  # `newer` runs this checkout
    expected_predictions, expected_files = repo.run(*OLD_TABSTUDY, *PREDICT), read_user_files(repo)
    create_environment(repo)
    repo.run(".venv/bin/python", "-m", "pip", "install", "--no-deps", "-e", ".")
    repo.edit("params.yaml", "seed: 42", "seed: 7")
    assert "split.seed: 7" in newer.fail("tabstudy", "upgrade")
    repo.run("git", "checkout", "params.yaml")

    # Killed with half of the library removed, before params.yaml is written, and at the very end.
    for event, path_suffix in [
        ("os.remove", "tabstudy/core/layout.py"),
        ("os.rename", "params.yaml"),
        ("os.remove", "upgrade_journal.json"),
    ]:
        command = [sys.executable, "-P", "-c", KILLED, event, path_suffix, "tabstudy", "upgrade"]
        status, output = newer.attempt(*command)
        assert status == -signal.SIGKILL, output
    assert f"from {version} to {__version__}" in newer.run("tabstudy", "upgrade")

    assert read_user_files(repo) == expected_files
    assert "??" not in repo.changes()
    removed = ("tabstudy", "docs", "hatch_build.py", "conf/hydra_plugins/derived.py")
    assert [name for name in removed if (repo.root / name).exists()] == []
    repo.run("make", "install")
    tabstudy = ".venv/bin/tabstudy"
    assert repo.run(tabstudy, *PREDICT) == expected_predictions
    repo.run(tabstudy, "repro", "--no-report")
    review = repo.run(tabstudy, "review", "HEAD")
    assert "not reproduced" not in review
    assert "**worse**" not in review

"""`init`, and the installation of its pin in a clone."""

import shutil

import pandas as pd
import pytest

from tabstudy.core.errors import TabstudyError
from tabstudy.core.pin import read_pin
from tabstudy.core.repository import Repository
from tabstudy.vcs import git
from tabstudy.workflows import wheel
from tabstudy.workflows.init import create_repository
from tests.support import ROOT, Repo, generate_frame
from tests.workflows.installation import IsolatedRepo, add_churn_study, create_environment

GIT_URL = "https://git.example.invalid/tabstudy"  # git rewrites it to a local directory
UNUSUAL_NAMES = {"a": 'größe [cm] "x"', "b": "${env:HOME}.no", "kind": "種類: {a}", "y": "Yes"}


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A repository without the examples. Do not change it."""
    return Repo(create_repository(tmp_path_factory.mktemp("bare"), include_examples=False).root)


@pytest.fixture
def source(tmp_path):
    """A git repository of this checkout's files, with any uncommitted edits."""
    options = ("--cached", "--others", "--exclude-standard")
    for name in Repo(ROOT).run("git", "ls-files", *options).splitlines():
        if (ROOT / name).is_file() and not name.startswith("tests/"):
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "source" / name)
    repo = Repo(tmp_path / "source")
    repo.run("git", "init")
    repo.commit()
    return repo


def install_tabstudy(directory, requirement, **environment):
    """Install `requirement` into a new environment, and return its `tabstudy` command."""
    repo = IsolatedRepo(directory)
    create_environment(repo)
    repo.run(".venv/bin/python", "-m", "pip", "install", requirement, **environment)
    return directory / ".venv/bin/tabstudy"


def verify_clone(tabstudy, directory, **environment):
    """Commit a study in a new repository, then clone, install and verify it. Return the clone."""
    IsolatedRepo(directory).run(tabstudy, "init", "origin", "--no-examples")
    origin = IsolatedRepo(directory / "origin")
    add_churn_study(origin, [tabstudy])
    origin.run(tabstudy, "repro", "--no-report")
    origin.commit()
    IsolatedRepo(directory).run("git", "clone", "origin", "clone")
    shutil.rmtree(origin.root)

    clone = IsolatedRepo(directory / "clone")
    create_environment(clone)
    clone.run("make", "install", **environment)
    clone.run(".venv/bin/tabstudy", "import", "churn", "../customers.csv")
    assert "churn: matches the committed metrics" in clone.run(".venv/bin/tabstudy", "verify")
    return clone


def test_everything_is_committed(bare):
    assert bare.changes() == ""
    assert f"vendor/{wheel.WHEEL_NAME}" in bare.run("git", "ls-files").split()


def test_no_local_path_is_committed(bare):
    assert bare.attempt("git", "grep", "-F", "-e", ROOT, "-e", bare.root.parent) == (1, "")


def test_nonempty_directory_is_refused(bare):
    with pytest.raises(TabstudyError, match="not an empty directory"):
        create_repository(bare.root, include_examples=False)


@pytest.mark.long
def test_examples_are_committed(tmp_path):
    Repo(tmp_path).run("tabstudy", "init", "new")
    repository = Repository(tmp_path / "new")
    assert list(repository.read_params()["studies"]) == ["adult", "credit", "savings", "saver"]
    assert Repo(repository.root).changes() == ""
    assert "adult.data.gz" in git.run_git(repository, "ls-files", "data/bundled")


@pytest.mark.parametrize("origin", ["environment", "config"])
def test_git_formats_ignore_the_users_defaults(tmp_path, monkeypatch, origin):
    (tmp_path / "gitconfig").write_text(
        "[init]\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n"
        "[core]\nsplitIndex = true\n"
    )
    environment = {
        "environment": {"GIT_DEFAULT_HASH": "sha256", "GIT_DEFAULT_REF_FORMAT": "reftable"},
        "config": {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")},  # from git 2.47
    }[origin]
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    create_repository(tmp_path / "new", include_examples=False)
    assert len((tmp_path / "new/.git/refs/heads/main").read_text().strip()) == 40
    assert not list((tmp_path / "new/.git").glob("sharedindex.*"))


def test_sha256_repository_is_refused(tmp_path):
    Repo(tmp_path).run("git", "init", "--object-format=sha256")
    with pytest.raises(TabstudyError, match="objectFormat = sha256"):
        git.check_format(Repository(tmp_path))


@pytest.mark.long
def test_wheel_pin_installs_in_a_clone(source, tmp_path):
    source.run("python", "-m", "build", "--no-isolation")  # an sdist, and a wheel from that
    tabstudy = install_tabstudy(tmp_path, source.root / "dist" / wheel.WHEEL_NAME)
    shutil.rmtree(source.root)

    clone = verify_clone(tabstudy, tmp_path)
    assert (clone.root / read_pin(clone.root).requirement).read_bytes() == wheel.build_wheel()
    assert "already has" in clone.run(".venv/bin/tabstudy", "upgrade")


@pytest.mark.long
def test_git_pin_installs_in_a_clone(source, tmp_path):
    rewrite = {"GIT_CONFIG_KEY_0": f"url.{source.root.as_uri()}.insteadOf"}
    rewrite["GIT_CONFIG_VALUE_0"] = GIT_URL
    tabstudy = install_tabstudy(tmp_path, f"git+{GIT_URL}", **rewrite)
    commit = source.run("git", "rev-parse", "HEAD").strip()
    source.edit("tabstudy/__init__.py", "Tabular", "A later commit. Tabular")
    source.commit()

    clone = verify_clone(tabstudy, tmp_path, **rewrite)
    assert read_pin(clone.root).requirement == f"tabstudy @ git+{GIT_URL}@{commit}"
    assert not (clone.root / "vendor").exists()


@pytest.mark.long
def test_unusual_names_work_from_add_to_monitor(bare, tmp_path):
    repo, table_path = Repo(shutil.copytree(bare.root, tmp_path / "new")), tmp_path / "$(a); b.xlsx"
    frame = generate_frame().replace({"y": {"p": "No", "q": "${x}"}}).rename(columns=UNUSUAL_NAMES)
    frame.to_excel(table_path, index=False)
    repo.run("tabstudy", "add", "t", table_path, "--target", "yes", "--lineup=quick")
    repo.run("tabstudy", "sweep", "studies.t.models.tree.params.max_depth=2")
    repo.run("tabstudy", "promote", *repo.experiments())
    assert repo.repro() == set()
    repo.run("tabstudy", "predict", "t", table_path, "-o", "out.csv")
    assert (pd.read_csv(repo.root / "out.csv")["prediction"] == frame["Yes"]).mean() > 0.8
    output = Repo(tmp_path).run("tabstudy", "monitor", "new/models/t", table_path)
    assert "0 rows are scored, and 400 that the model was fitted on" in output


@pytest.mark.long
def test_refused_table_changes_nothing(bare, tmp_path):
    repo = Repo(shutil.copytree(bare.root, tmp_path / "new"))
    generate_frame().assign(y="same").to_csv(tmp_path / "one.csv", index=False)
    assert "one class" in repo.fail("tabstudy", "add", "t", "../one.csv", "--target", "y")
    assert repo.changes() == ""

import shutil

import pytest

from tabstudy.config import synchronization
from tabstudy.config.composition import compose_params
from tabstudy.config.digests import get_default_digests
from tabstudy.core import filesystem, paths
from tabstudy.core.errors import ConfigError
from tabstudy.core.repository import Repository
from tests.support import Repo

STUDY = (
    "dataset: t\ntarget: y\nmetrics: [r2]\nfeatures: {raw: {}}\nmodels:\n  tree:\n"
    "    encoding: ordinal\n"
    "    regressor: sklearn.tree.DecisionTreeRegressor\n    params: {max_depth: 6}\n"
)
CONF_FILES = {
    "config.yaml": "defaults:\n  - _self_\n  - dataset@datasets.t: t\n  - study@studies.t: t\n"
    "  - study@studies.u: u\ndatasets: {}\nstudies: {}\n"
    "inputs: ${derived:inputs}\nruns: ${derived:runs}\n",
    "dataset/t.yaml": "source: local\nfiles: {train: t.csv}\ncolumns: {a: number, y: number}\n",
    "study/t.yaml": STUDY,
    "study/u.yaml": STUDY,
}
DEPTH_KEY = "studies.t.models.tree.params.max_depth"


@pytest.fixture
def repository(tmp_path):
    """A committed repository with the studies `t` and `u`, whose params.yaml follows from conf/."""
    repository = Repository(tmp_path)
    for name, text in CONF_FILES.items():
        filesystem.write_text(repository / paths.CONF / name, text)
    filesystem.write_text(repository / ".gitignore", ".dvc/tmp/\n")
    write_composition(repository)
    get_default_digests(repository)
    Repo(tmp_path).run("git", "init")
    Repo(tmp_path).commit()
    return repository


def write_composition(repository, *overrides):
    """Write params.yaml and data/experiment.json, as `dvc exp run` does."""
    composition = compose_params(repository / paths.CONF, overrides)
    filesystem.write_text(repository / paths.PARAMS, composition.text)
    record = synchronization.find_overrides(repository, composition.params)
    synchronization.write_overrides(repository, record)


def set_max_depth(repository, path, depth):
    """Edit the first `max_depth` in a file that still has the initial value."""
    Repo(repository.root).edit(path, "max_depth: 6", f"max_depth: {depth}")


def list_unsynced_names(repository):
    return synchronization.list_unsynced_names(repository, repository.read_params())


def check_synchronized(repository):
    synchronization.check_synchronized(repository, repository.read_params())


def is_replaceable(repository, replacement=None):
    try:
        synchronization.check_params_replaceable(repository, replacement)
    except ConfigError:
        return False
    return True


def test_composed_params_are_synchronized(repository):
    check_synchronized(repository)
    assert synchronization.read_overrides(repository) == {}


def test_comment_in_conf_needs_no_sync(repository):
    (repository / "conf/study/t.yaml").write_text(f"# A comment.\n{STUDY}")
    assert list_unsynced_names(repository) == []


@pytest.mark.parametrize("path", ["conf/study/t.yaml", "params.yaml"])
def test_edit_needs_sync(repository, path):
    set_max_depth(repository, path, 3)
    assert list_unsynced_names(repository) == ["t"]
    with pytest.raises(ConfigError, match="run `tabstudy sync`"):
        check_synchronized(repository)


def test_conf_edit_leaves_params_replaceable(repository):
    set_max_depth(repository, "conf/study/t.yaml", 3)
    assert is_replaceable(repository)


def test_uncommitted_composition_is_replaceable(repository):
    set_max_depth(repository, "conf/study/t.yaml", 3)
    write_composition(repository)
    Repo(repository.root).edit("conf/study/t.yaml", "max_depth: 3", "max_depth: 4")
    assert is_replaceable(repository)


def test_hand_edit_is_not_replaceable(repository):
    set_max_depth(repository, "params.yaml", 3)
    with pytest.raises(ConfigError, match=f"{DEPTH_KEY}: 3"):
        synchronization.check_params_replaceable(repository)


def test_hand_edit_copied_to_conf_is_replaceable(repository):
    set_max_depth(repository, "params.yaml", 3)
    set_max_depth(repository, "conf/study/t.yaml", 3)
    assert is_replaceable(repository)


def test_hand_edit_of_derived_key_is_refused(repository):
    Repo(repository.root).edit("params.yaml", "path: data/local/t", "path: data/local/u")
    with pytest.raises(ConfigError, match="`inputs` out of date"):
        check_synchronized(repository)


def test_unreadable_params_are_not_replaceable(repository):
    (repository / paths.PARAMS).write_text("studies: [")
    with pytest.raises(ConfigError, match="cannot be read"):
        synchronization.check_params_replaceable(repository)


def test_unknown_top_level_key_in_conf_is_named(repository):
    with (repository / "conf/config.yaml").open("a") as stream:
        stream.write("seed: 1\n")
    with pytest.raises(ConfigError, match='unknown key "seed"'):
        check_synchronized(repository)


def test_unknown_top_level_key_in_params_needs_sync(repository):
    with (repository / paths.PARAMS).open("a") as stream:
        stream.write("seed: 1\n")
    assert list_unsynced_names(repository) == ["seed"]


def test_applied_experiment_is_synchronized(repository):
    write_composition(repository, f"{DEPTH_KEY}=3")
    check_synchronized(repository)
    assert list(synchronization.read_overrides(repository)) == ["t"]


@pytest.mark.parametrize("is_committed", [False, True])
def test_applied_experiment_is_not_replaceable(repository, is_committed):
    write_composition(repository, f"{DEPTH_KEY}=3")
    if is_committed:
        Repo(repository.root).commit()
    with pytest.raises(ConfigError, match=f"{DEPTH_KEY}: 3\n.*tabstudy promote"):
        synchronization.check_params_replaceable(repository)


def test_applied_experiment_is_replaceable_by_itself(repository):
    write_composition(repository, f"{DEPTH_KEY}=3")
    assert is_replaceable(repository, repository.read_params())


@pytest.mark.parametrize("name", ["t", "u"])
def test_conf_edit_under_experiment_needs_sync(repository, name):
    write_composition(repository, f"{DEPTH_KEY}=3")
    set_max_depth(repository, f"conf/study/{name}.yaml", 4)
    assert list_unsynced_names(repository) == [name]


def test_hand_edit_of_experiment_needs_sync(repository):
    write_composition(repository, f"{DEPTH_KEY}=3")
    Repo(repository.root).edit("params.yaml", "max_depth: 3", "max_depth: 4")
    assert list_unsynced_names(repository) == ["t"]


def test_reverted_params_ignore_experiment_record(repository):
    write_composition(repository, f"{DEPTH_KEY}=3")
    Repo(repository.root).run("git", "restore", "params.yaml")
    assert list_unsynced_names(repository) == []
    assert is_replaceable(repository)


def test_params_reverted_after_sync_need_sync(repository):
    set_max_depth(repository, "conf/study/t.yaml", 3)
    write_composition(repository)
    Repo(repository.root).run("git", "restore", "params.yaml")
    assert list_unsynced_names(repository) == ["t"]
    assert is_replaceable(repository)


@pytest.mark.parametrize("overrides", [[], [f"{DEPTH_KEY}=3"]], ids=["default", "experiment"])
def test_fresh_clone_is_synchronized(repository, tmp_path_factory, overrides):
    if overrides:
        write_composition(repository, *overrides)
        Repo(repository.root).commit()
    clone = Repository(tmp_path_factory.mktemp("clone"))
    Repo(repository.root).run("git", "clone", ".", clone.root)
    assert list_unsynced_names(clone) == []


def test_committed_params_are_replaceable_without_digest_cache(repository):
    shutil.rmtree(repository / paths.COMPOSED_DIGESTS)  # as in a fresh clone
    set_max_depth(repository, "conf/study/t.yaml", 3)
    assert is_replaceable(repository)


def test_conflicted_experiment_record_is_ignored(repository):
    (repository / paths.APPLIED_EXPERIMENT).write_text("<<<<<<< HEAD\n{}\n")
    assert synchronization.read_overrides(repository) == {}

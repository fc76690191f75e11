"""Contract tests for the private names of Hydra that the adapter calls or replaces."""

import inspect
import runpy

import hydra
import pytest
from hydra.core import default_element
from hydra.errors import ConfigCompositionException
from omegaconf import OmegaConf

from tabstudy.config import hydra_adapter

PACKAGES = [None, "", "a.b", "_global_", "_global_.a", "_group_", "_group_.a"]


@pytest.fixture(scope="module")
def original_classes():
    """A second copy of `default_element`'s namespace, which the adapter has not patched."""
    return runpy.run_path(default_element.__file__)


@pytest.fixture
def conf(tmp_path):
    (tmp_path / "config.yaml").write_text("a: {b: 1, c: 2}\n")
    hydra_adapter.restrict_keyword_matching()
    with hydra.initialize_config_dir(str(tmp_path), version_base=None):
        yield tmp_path


@pytest.mark.usefixtures("conf")
@pytest.mark.parametrize("override", ["a.b=3", "+a.d=[4]", "++a.b={e:5}", "~a.c", "a={b:6}"])
def test_apply_overrides_matches_composition(override):
    config = hydra.compose("config")
    hydra_adapter.apply_overrides(config, [override])
    assert config == hydra.compose("config", [override])
    assert OmegaConf.to_container(config) != {"a": {"b": 1, "c": 2}}


@pytest.mark.usefixtures("conf")
def test_apply_overrides_rejects_unknown_key():
    with pytest.raises(ConfigCompositionException, match="a.d"):
        hydra_adapter.apply_overrides(hydra.compose("config"), ["a.d=1"])


def test_split_sweep_returns_cartesian_product():
    overrides = hydra_adapter.parse_overrides(["a=1,2", "+b=range(3,5)", "c=x"])
    expected = [[f"a={a}", f"+b={b}", "c=x"] for a in (1, 2) for b in (3, 4)]
    assert hydra_adapter.split_sweep(overrides) == expected


@pytest.mark.parametrize("name", ["update_parent", "_get_final_package"])
def test_replacement_has_original_signature(original_classes, name):
    hydra_adapter.restrict_keyword_matching()
    original = inspect.signature(getattr(original_classes["InputDefault"], name))
    replacement = inspect.signature(getattr(default_element.InputDefault, name))
    assert list(replacement.parameters) == list(original.parameters)


def test_relative_group_path_has_no_leading_slash():
    assert default_element.GroupDefault(group="/a/b", value="c")._relative_group_path() == "a/b"


@pytest.mark.usefixtures("conf")
@pytest.mark.parametrize("parent_package", ["", "studies.x"])
@pytest.mark.parametrize("package", PACKAGES)
def test_replacements_match_hydra_on_whole_keywords(original_classes, parent_package, package):
    def resolve_package(default_class):
        default = default_class(group="model/trees", value="cart", package=package)
        default.update_parent("study", parent_package)
        return default.get_final_package(), default.get_config_path()

    expected = resolve_package(original_classes["GroupDefault"])
    assert resolve_package(default_element.GroupDefault) == expected


@pytest.mark.usefixtures("conf")
@pytest.mark.parametrize("name", ["age_group_2024", "age_global_2024"])
def test_keyword_within_name_is_kept(name):
    default = default_element.GroupDefault(group="study", value="x", package=f"studies.{name}")
    default.update_parent("", "")
    assert default.get_final_package() == f"studies.{name}"

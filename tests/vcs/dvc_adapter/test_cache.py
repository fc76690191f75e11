"""Contract tests for the layout of DVC's object cache."""

from pathlib import Path

import pytest

from tabstudy.vcs.dvc_adapter.cache import Cache, hash_directory
from tabstudy.vcs.dvc_adapter.engine import open_dvc


@pytest.fixture
def cache(dvc_template):
    return Cache.from_default_location(dvc_template)


@pytest.fixture
def dvc_listing(dvc_outputs):
    return {"/".join(key): info.value for key, _, info in dvc_outputs["copied"].get_obj()}


def read_files(directory):
    files = filter(Path.is_file, directory.rglob("*"))
    return {file.relative_to(directory): file.read_bytes() for file in files}


def test_directory_checksum(dvc_template, dvc_outputs):
    directory = dvc_template / "copied"
    actual = hash_directory(directory, filter(Path.is_file, directory.rglob("*")))
    assert actual == dvc_outputs["copied"].hash_info.value


@pytest.mark.parametrize("name", ["copied", "listing"])
def test_object_path(cache, dvc_outputs, name):
    output = dvc_outputs[name]
    assert cache.get_path(output.hash_info.value) == Path(output.cache_path).absolute()
    assert cache.has_object(output.hash_info.value)


def test_list_objects(cache, dvc_template):
    with open_dvc(dvc_template) as dvc:
        expected = {checksum.removesuffix(".dir") for checksum in dvc.cache.local.all()}
    assert set(cache.list_objects()) == expected


def test_read_listing(cache, dvc_outputs, dvc_listing):
    assert cache.read_listing(dvc_outputs["copied"].hash_info.value) == dvc_listing


def test_list_directory_files(cache, dvc_listing):
    assert cache.list_directory_files() == set(dvc_listing.items())


def test_copy_directory(cache, dvc_template, dvc_outputs, tmp_path):
    assert cache.copy_directory(dvc_outputs["copied"].hash_info.value, tmp_path)
    assert read_files(tmp_path) == read_files(dvc_template / "copied")


def test_incomplete_directory_is_not_copied(repository, dvc_outputs, dvc_listing, tmp_path):
    cache, destination = Cache.from_default_location(repository), tmp_path / "destination"
    cache.get_path(dvc_listing["Z"]).unlink()
    assert not cache.copy_directory(dvc_outputs["copied"].hash_info.value, destination)
    assert not destination.exists()


@pytest.mark.parametrize("config", ["", "[cache]\ndir = ../../elsewhere\n"])
def test_configured_directory(repository, config):
    (repository / ".dvc/config.local").write_text(config)
    with open_dvc(repository) as dvc:
        expected = Path(dvc.cache.local_cache_dir).resolve()
    assert Cache.from_config(repository).directory.resolve() == expected

"""The template, the wheel that `init` builds, and the form of a pin."""

import io
import sys
import tomllib
import zipfile
from email import message_from_bytes

import pytest
from packaging.requirements import Requirement

from tabstudy import __version__
from tabstudy.workflows import pinning, template, wheel
from tests.support import ROOT, Repo

GROUPS = tomllib.loads((ROOT / "tabstudy/template/shared.toml").read_text())


@pytest.fixture(scope="module")
def archive():
    return zipfile.ZipFile(io.BytesIO(wheel.build_wheel()))


def test_every_shared_pattern_matches():
    patterns = [pattern for group in GROUPS.values() for pattern in group]
    assert [pattern for pattern in patterns if not list(ROOT.glob(pattern))] == []


def test_template_has_under_500_lines_of_python():
    files = template.read_template(include_examples=True)
    line_count = sum(files[name].count(b"\n") for name in files if name.endswith(".py"))
    assert 0 < line_count < 500


def test_template_has_no_library_docs_or_tests():
    top_level = {name.split("/")[0] for name in template.read_template(include_examples=True)}
    assert not top_level & {"tabstudy", "docs", "tests", "benchmarks", "hatch_build.py"}


def test_bare_config_is_ours_without_the_examples():
    lines = (ROOT / "conf/config.yaml").read_text().splitlines()
    expected = [line for line in lines if not line.startswith(("  - dataset@", "  - study@"))]
    actual = template.read_template(include_examples=False)["conf/config.yaml"]
    assert actual.decode().splitlines() == expected


def test_template_requires_our_python():
    actual = tomllib.loads(template.read_template(False)["pyproject.toml"].decode())
    expected = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert actual["project"]["requires-python"] == expected["project"]["requires-python"]


@pytest.mark.parametrize(
    "name", ["constraints.txt", ".gitignore", "data/bundled/adult/adult.test.gz"]
)
def test_wheel_holds_shared_file(archive, name):
    assert archive.read(f"tabstudy/template/shared/{name}") == (ROOT / name).read_bytes()


def test_wheel_declares_our_dependencies(archive):
    metadata = message_from_bytes(archive.read(f"tabstudy-{__version__}.dist-info/METADATA"))
    actual = {Requirement(text) for text in metadata.get_all("Requires-Dist")}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (dask,) = project["optional-dependencies"]["dask"]
    assert actual >= set(map(Requirement, [*project["dependencies"], f"{dask}; extra == 'dask'"]))


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://example.com/a/b.git", "https://example.com/a/b.git"),
        ("https://ann:secret@example.com:8443/b?token=secret", "https://example.com:8443/b"),
        ("https://secret@example.com/b", "https://example.com/b"),
        ("ssh://git@example.com/a/b.git", "ssh://git@example.com/a/b.git"),
        ("ssh://ann@example.com/a/b.git", "ssh://example.com/a/b.git"),
    ],
)
def test_git_pin_has_commit_and_no_credentials(url, expected):
    vcs_info = {"vcs": "git", "commit_id": "abc123", "requested_revision": "main"}
    actual = pinning.format_git_requirement({"url": url, "vcs_info": vcs_info})
    assert actual == f"tabstudy @ git+{expected}@abc123"


@pytest.mark.parametrize(
    "direct_url",
    [
        {"url": "file:///home/ann/tabstudy", "vcs_info": {"vcs": "git", "commit_id": "abc123"}},
        {"url": "http://localhost:3000/b", "vcs_info": {"vcs": "git", "commit_id": "abc123"}},
        {"url": "file:///home/ann/tabstudy", "dir_info": {}},
        {"url": "https://example.com/tabstudy.whl", "archive_info": {}},
    ],
)
def test_other_origins_give_no_git_pin(direct_url):
    assert pinning.format_git_requirement(direct_url) is None


def test_make_repro_explains_missing_openmp(tmp_path):
    files = template.read_template(include_examples=False)
    for name in (".python-version", "Makefile", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).write_bytes(files[name])
    # An installed environment, in which LightGBM fails as it does on a slim image.
    python = tmp_path / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open')")
    (tmp_path / ".venv/.installed").touch()
    status, output = Repo(tmp_path).attempt("make", "repro")
    assert status != 0
    assert "apt-get install libgomp1" in output
    assert "brew install libomp" in output

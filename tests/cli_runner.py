"""Run `tabstudy` commands in the test's process, which saves seconds of imports for each."""

import io
import sys
from contextlib import chdir, redirect_stdout
from unittest.mock import patch

import pytest

import stages  # noqa: F401 (imported first, or a test's temporary copy would stay in sys.modules)
from tabstudy.cli.app import app
from tabstudy.core.errors import TabstudyError


def run_cli(repo, *arguments):
    """Run `tabstudy ARGUMENTS` in `repo`, and return its standard output."""
    with (
        chdir(repo.root),
        patch.object(sys, "path", list(sys.path)),
        redirect_stdout(io.StringIO()) as output,
    ):
        exit_status = app([str(argument) for argument in arguments], standalone_mode=False)
    assert not exit_status, output.getvalue()
    return output.getvalue()


def capture_cli_error(repo, *arguments):
    """Run `tabstudy ARGUMENTS` in `repo`, and return the message of its expected error."""
    with pytest.raises(TabstudyError) as error:
        run_cli(repo, *arguments)
    return str(error.value)

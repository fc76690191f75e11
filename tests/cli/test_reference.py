"""docs/cli.md agrees with the Typer application."""

from tests.cli.reference import REFERENCE_PATH, format_reference


def test_reference_is_current():
    assert REFERENCE_PATH.read_text("utf-8") == format_reference(), (
        "docs/cli.md is out of date. Run `python -m tests.cli.reference`."
    )


def test_reference_lists_options():
    section = format_reference().partition("## tabstudy review\n")[2].partition("\n## ")[0]
    assert "| `--exempt STUDY` |" in section

"""Format scores, tables and user-supplied text as Markdown."""

import re
from collections.abc import Sequence


def format_score(value: float | None, sign: str = "") -> str:
    """Format with four decimals, or in scientific notation if that would round to 0.

    `sign` is the sign option of Python's format specification, such as "+".
    """
    if value is None or value != value:
        return "undefined"
    return (
        f"{value:{sign}.4f}" if abs(value) >= 5e-5 or abs(value) < 1e-12 else f"{value:{sign}.1e}"
    )


def format_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a Markdown table."""
    return [
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        for row in (columns, ["---"] * len(columns), *rows)
    ]


def format_code(text: str) -> str:
    """Return `text`, cut to 200 characters, as a code span, which disables Markdown and HTML."""
    text = " ".join(text.split())
    text = text if len(text) <= 200 else text[:200] + "…"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"

"""Write measured figures into the documentation."""

from collections.abc import Sequence

from benchmarks.workspace import PROJECT_ROOT
from tabstudy.core import filesystem, markdown


def format_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = markdown.format_table(columns, [list(map(str, row)) for row in rows])
    return "\n".join(lines) + "\n"


def publish_section(page: str, section: str, text: str) -> None:
    """Print `text`, and write it between the markers of `section` in `page`.

    Args:
        page: The path of a Markdown file, relative to the project's root.
        section: The NAME of the markers `<!-- NAME -->` and `<!-- /NAME -->`.
        text: The section's new content.
    """
    print(f"\n{section}\n{text}", flush=True)
    path = PROJECT_ROOT / page
    start_marker, end_marker = f"<!-- {section} -->\n", f"<!-- /{section} -->"
    before, rest = path.read_text("utf-8").split(start_marker)
    _, after = rest.split(end_marker)
    filesystem.write_text(path, before + start_marker + text + end_marker + after)

"""Pack the running library as a wheel, with no build tool, network or original wheel.

The format is PyPA's "Binary distribution format". Entries are sorted and have a fixed timestamp, so
a checkout, a wheel built from it and an installation of this function's output give equal archives.
"""

import base64
import hashlib
import io
import tomllib
import zipfile
from typing import Any

from tabstudy import __version__
from tabstudy.core.library import PACKAGE_DIRECTORY
from tabstudy.workflows import template

WHEEL_NAME = f"tabstudy-{__version__}-py3-none-any.whl"

_DIST_INFO = f"tabstudy-{__version__}.dist-info"
_WHEEL_HEADERS = (
    "Wheel-Version: 1.0\nGenerator: tabstudy\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
)
_FILE_ATTRIBUTES = 0o100644 << 16  # a regular file's Unix mode, in the upper half


def build_wheel() -> bytes:
    """Return a wheel of the library and its template."""
    shared = template.read_shared_files()
    project = tomllib.loads(shared["pyproject.toml"].decode())["project"]
    scripts = "".join(f"{name} = {target}\n" for name, target in project["scripts"].items())
    files = template.read_files(PACKAGE_DIRECTORY.parent, ["tabstudy/**/*"])
    files |= {f"tabstudy/template/shared/{name}": content for name, content in shared.items()}
    files = dict(sorted(files.items())) | {
        f"{_DIST_INFO}/METADATA": _format_metadata(project).encode(),
        f"{_DIST_INFO}/WHEEL": _WHEEL_HEADERS.encode(),
        f"{_DIST_INFO}/entry_points.txt": f"[console_scripts]\n{scripts}".encode(),
    }
    rows = [_format_record_row(name, content) for name, content in files.items()]
    files[f"{_DIST_INFO}/RECORD"] = "".join([*rows, f"{_DIST_INFO}/RECORD,,\n"]).encode()

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = _FILE_ATTRIBUTES
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _format_metadata(project: dict[str, Any]) -> str:
    """Return the core metadata of the `[project]` table of pyproject.toml."""
    lines = [
        "Metadata-Version: 2.4",
        "Name: tabstudy",
        f"Version: {__version__}",
        f"Summary: {project['description']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
    ]
    for extra, requirements in project["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        for requirement in requirements:
            specifier, _, marker = requirement.partition(";")
            condition = f"({marker.strip()}) and " if marker else ""
            lines.append(f"Requires-Dist: {specifier}; {condition}extra == '{extra}'")
    return "\n".join(lines) + "\n"


def _format_record_row(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"

"""Copy the files that the top level shares with a study repository into the wheel's template."""

import tomllib
from itertools import chain
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class TemplateHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # the files are read from the checkout
            return
        root = Path(self.root)
        groups = tomllib.loads((root / "tabstudy/template/shared.toml").read_text("utf-8"))
        for pattern in chain(*groups.values()):
            for path in root.glob(pattern):
                name = path.relative_to(root).as_posix()
                build_data["force_include"][name] = f"tabstudy/template/shared/{name}"

"""Refuse code in `custom/` that opens its data files relative to the working directory.

Such a path reads the repository's current file, or none, in place of a saved model's own copy.
"""

import ast
from collections.abc import Iterator

from tabstudy.core import custom
from tabstudy.core.errors import ConfigError
from tabstudy.core.repository import Repository

_PATH_FUNCTIONS = ("Path", "pathlib.Path", "os.path.join")


def check_data_paths(repository: Repository) -> None:
    """Raise an error for the first literal path into `custom/` in one of its modules."""
    files = [file.relative_to(repository.root) for file in custom.list_files(repository.root)]
    paths = {path.as_posix() for file in files for path in (file, *file.parents[:-1])}
    for module in (file for file in files if file.suffix == ".py"):
        try:
            tree = ast.parse((repository / module).read_bytes())
        except SyntaxError:  # its import reports that, if anything imports it
            continue
        for line_number, literal in _find_path_literals(tree):
            if literal.removeprefix("./").removesuffix("/") in paths:
                raise ConfigError(
                    f'{module}, line {line_number}: "{literal}" is relative to the working '
                    "directory, so a saved model or a Dask worker would not read its own copy. "
                    "Start the path from Path(__file__).parent."
                )


def _find_path_literals(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Yield the line number and value of each string that could be the start of a path."""
    for parent in ast.walk(tree):
        is_path_call = isinstance(parent, ast.Call) and ast.unparse(parent.func) in _PATH_FUNCTIONS
        if isinstance(parent, ast.Call) and is_path_call:
            children: list[ast.AST] = [*parent.args[:1]]
        elif isinstance(parent, ast.BinOp):
            children = [parent.left]
        else:
            children = list(ast.iter_child_nodes(parent))
        for child in children:
            match child:
                case ast.Constant(value=str(value)) if is_path_call or "/" in value:
                    yield child.lineno, value

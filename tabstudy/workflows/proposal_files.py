"""Format a proposed data set and study as commented YAML."""

import textwrap
from collections.abc import Sequence
from typing import Any

from tabstudy.config.editing import convert_to_node, dump_yaml
from tabstudy.core.dataset import Dataset
from tabstudy.inference.proposal import Proposal

_COMMENT_WIDTH = 96


def format_dataset_yaml(dataset: Dataset) -> str:
    content = dataset.model_dump(exclude_defaults=True)
    columns = content.pop("columns")
    text = "".join(_format_entry(key, value) for key, value in content.items())
    text += (
        "columns:  # number, category, date, month, time, text or id. An id is never a feature.\n"
    )
    declarations = {name: keys if len(keys) > 1 else keys["type"] for name, keys in columns.items()}
    return text + textwrap.indent(_format_block(declarations), "  ")


def format_study_yaml(proposal: Proposal, excluded_models: Sequence[str] = ()) -> str:
    problem, reasons = proposal.summary.problem, proposal.reasons
    text = f"defaults:\n  - base\n  - /lineup@_here_: {proposal.lineup}\n  - _self_\n\n"
    content = problem.model_dump(exclude_defaults=True)
    content["split"] = {"by": problem.split.by, **content.get("split", {})}
    comments = {"target": proposal.task_reason, "lags": reasons.lags}
    text += "".join(_format_entry(k, value, comments.get(k, "")) for k, value in content.items())
    text += _format_entry("metrics", proposal.metrics, "The first chooses the champion.")
    if excluded_models:
        comment = "These cannot take row weights."
        text += _format_entry("models", dict.fromkeys(excluded_models), comment)
    text += "reasons:  # for the report\n"
    text += textwrap.indent(_format_entry("split", reasons.split), "  ")
    if reasons.leaks:
        text += "  leaks:\n" + textwrap.indent(_format_block(reasons.leaks), "    ")
    return text


def _format_entry(key: str, value: Any, comment: str = "") -> str:
    lines = textwrap.wrap(comment, _COMMENT_WIDTH, initial_indent="# ", subsequent_indent="# ")
    return "".join(f"{line}\n" for line in lines) + _format_block({key: value})


def _format_block(entries: dict[str, Any]) -> str:
    """Return one line for each entry, with its value in flow style."""
    node = convert_to_node(entries, inline=True)
    node.fa.set_block_style()
    return dump_yaml(node)

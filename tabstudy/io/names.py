"""Normalise labels, and match column names that differ only in spelling."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

# A suffix of exactly three zeros is kept, since it may be a thousands group: 5,000 is not 5.
_REDUNDANT_SUFFIX_PATTERN = re.compile(r"^(-?\d+)[.,](?:00?|0{4,})$|(?<=[^\W\d])\.$")


def normalize_label(text: str) -> str:
    """Return a key that is equal for equivalent spellings of a label.

    The key ignores case, whitespace, Unicode form, a period after a word, and a float's `.0`.
    """
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return _REDUNDANT_SUFFIX_PATTERN.sub(r"\1", key) if key.endswith(("0", ".")) else key


def _normalize_column_name(text: str) -> str:
    return re.sub(r"[\s._-]+", "", normalize_label(text))


def match_columns(
    actual_names: Sequence[str], expected_names: Mapping[str, Sequence[str]]
) -> dict[str, list[int]]:
    """Map each expected name to the indices of its matches in `actual_names`.

    Three passes run from strict to loose, each on the names that are still unmatched: exact but for
    outer whitespace, equal under `normalize_label`, and equal to the name or an alias without
    separators.

    Args:
        actual_names: The column names of a file.
        expected_names: The aliases of each expected name.

    Returns:
        The indices by expected name. A name with no match is absent.
    """
    indices_by_name: dict[str, list[int]] = {}
    for normalize, use_aliases in (
        (str.strip, False),
        (normalize_label, False),
        (_normalize_column_name, True),
    ):
        if len(indices_by_name) in (len(expected_names), len(actual_names)):
            break
        matched_indices = {index for indices in indices_by_name.values() for index in indices}
        unmatched_indices: dict[str, list[int]] = {}
        for index, name in enumerate(actual_names):
            if index not in matched_indices:
                unmatched_indices.setdefault(normalize(name), []).append(index)
        for name, aliases in expected_names.items():
            if name in indices_by_name:
                continue
            for spelling in [name, *aliases] if use_aliases else [name]:
                if normalize(spelling) in unmatched_indices:
                    indices_by_name[name] = unmatched_indices.pop(normalize(spelling))
                    break
    return indices_by_name

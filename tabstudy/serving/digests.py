"""Hash rows so that `monitor` recognises them, with no rare label or word in any digest.

A digest of a short row can be inverted by enumeration, so rare values are pooled before hashing.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabstudy.core.levels import encode_levels, find_frequent_labels
from tabstudy.core.limits import MIN_ROWS_TO_STORE

# For each category and text column: the labels or words that digests tell apart.
Vocabularies = Mapping[str, Sequence[str]]

_MAX_WORD_COUNT = 2_000  # in a text column's vocabulary
_CHUNK_ROW_COUNT = 20_000  # texts that are split into words at once, and that give the vocabulary


def learn_vocabularies(features: pd.DataFrame) -> dict[str, list[str]]:
    """Return the labels or words of each column that at least FEWEST_TO_QUOTE rows hold."""
    vocabularies = {}
    for name, column in features.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            vocabularies[str(name)] = find_frequent_labels(column)
        elif column.dtype.kind != "f":
            vocabularies[str(name)] = _find_frequent_words(column)
    return vocabularies


def hash_rows(features: pd.DataFrame, target: np.ndarray, vocabularies: Vocabularies) -> np.ndarray:
    """Return a 64-bit digest of each row's target and features.

    Numbers count to seven digits, so that a row is the same in a CSV file and a workbook. A column
    with no entry in `vocabularies` is hashed as it is, as every column was in format 2.
    """
    digests = combine_digests(
        np.zeros(len(target), np.uint64), _hash_column(pd.Series(target, dtype=float))
    )
    for name, column in features.items():
        digests = combine_digests(digests, _hash_column(column, vocabularies.get(str(name))))
    return digests


def combine_digests(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return one digest for each ordered pair of digests."""
    return np.asarray(pd.util.hash_array(first) + second)


def _hash_column(column: pd.Series, vocabulary: Sequence[str] | None = None) -> np.ndarray:
    if column.dtype.kind == "f":
        # 0 and NaN each have several bit patterns, which would hash differently.
        column = (column.astype(np.float32) + 0).fillna(np.inf)
    elif vocabulary is not None and isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(np.where(column.isna(), -2, encode_levels(column, vocabulary)))
    elif vocabulary is not None:
        starts = range(0, max(len(column), 1), _CHUNK_ROW_COUNT)
        chunks = (column.iloc[start : start + _CHUNK_ROW_COUNT] for start in starts)
        return np.concatenate([_hash_texts(chunk, vocabulary) for chunk in chunks])
    return np.asarray(pd.util.hash_pandas_object(column, index=False))


def _hash_texts(texts: pd.Series, vocabulary: Sequence[str]) -> np.ndarray:
    """Hash each text's length and its bag of words, in which all unknown words are equal."""
    row_indices, words = _split_words(texts)
    word_indices = pc.index_in(words, pa.array(vocabulary, pa.large_string())).fill_null(-1)
    digests = texts.fillna("").str.len().to_numpy(np.uint64, copy=True)
    np.add.at(digests, row_indices, pd.util.hash_array(np.asarray(word_indices, np.int64) + 2))
    return np.asarray(digests)


def _find_frequent_words(texts: pd.Series) -> list[str]:
    row_indices, words = _split_words(texts.iloc[:: 1 + len(texts) // _CHUNK_ROW_COUNT])
    occurrences = pd.DataFrame({"row": row_indices, "word": pd.array(words, dtype="str")})
    row_counts = occurrences.drop_duplicates()["word"].value_counts()
    return sorted(row_counts.index[row_counts >= MIN_ROWS_TO_STORE][:_MAX_WORD_COUNT])


def _split_words(texts: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Return the row index and the text of every whitespace-separated word."""
    words = pc.utf8_split_whitespace(pa.array(texts.fillna(""), pa.large_string()))
    return np.asarray(pc.list_parent_indices(words)), pc.list_flatten(words)

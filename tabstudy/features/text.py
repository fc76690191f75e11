"""Steps for free-text columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import NonNegativeInt
from scipy.sparse import csr_array, get_index_dtype
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import ridge_regression
from sklearn.utils import murmurhash3_32
from sklearn.utils.extmath import randomized_svd

from tabstudy.core.columns import Columns
from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.core.table import Table
from tabstudy.features.step import Step
from tabstudy.features.supervised import Supervised, compute_weighted_mean, find_indices

# Above this mean length, character n-grams cost much more than they add.
_MAX_SHORT_TEXT_CHARACTERS = 100
_HASH_BUCKET_COUNT = 2**22
_MAX_TOPIC_ROWS = 4_000  # enough to estimate a few topics
_CHARACTER_CLASSES = {"capitals": r"\p{Lu}", "digits": r"\pN", "symbols": r"[\pP\pS]"}
_extract_word_ngrams = CountVectorizer(ngram_range=(1, 2), token_pattern=r"\w+").build_analyzer()
_extract_character_ngrams = CountVectorizer(analyzer="char_wb", ngram_range=(2, 4)).build_analyzer()


@dataclass(kw_only=True, eq=False, repr=False)
class Words(Step):
    """Add an indicator for each of the `most` most frequent words."""

    reads = ("text",)
    most: int = 30
    keep: bool = False

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> None:
        self.words_ = {}
        for name, column in frame.items():
            words = column.dropna().str.lower().str.findall(r"[^\W\d_]{2,}").map(set).explode()
            counts = words.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            frequent = counts[counts >= MIN_ROWS_TO_STORE]
            self.words_[name] = [str(word) for word in frequent.index[: self.most]]

    def make(self, frame: pd.DataFrame) -> Columns:
        outputs = {}
        for name, words in self.words_.items():
            text_indices, texts = pd.factorize(frame[name].fillna("").str.lower())
            word_sets = pd.Series(texts).str.findall(r"[^\W\d_]{2,}").map(set)
            for word in words:
                has_word = np.array([word in word_set for word_set in word_sets], dtype=float)
                outputs[f"{name}: {word}"] = has_word[text_indices]
        return outputs


@dataclass(kw_only=True, eq=False, repr=False)
class Shape(Step):
    """Add a text's log length, log count of spaces, and fractions of three character classes."""

    reads = ("text",)
    replaces = "nothing"

    def make(self, frame: pd.DataFrame) -> Columns:
        outputs = {}
        for name, column in frame.items():
            texts = pa.array(column.fillna(""), pa.large_string())
            length = np.asarray(pc.utf8_length(texts))
            outputs[f"{name} (length)"] = np.log1p(length)
            outputs[f"{name} (spaces)"] = np.log1p(np.asarray(pc.count_substring(texts, " ")))
            for class_name, pattern in _CHARACTER_CLASSES.items():
                count = np.asarray(pc.count_substring_regex(texts, pattern))
                outputs[f"{name} ({class_name})"] = count / length.clip(1)
        return outputs


@dataclass(kw_only=True, eq=False, repr=False)
class Tfidf(Supervised):
    """Add a ridge regression's estimate of the target, and topics, from TF-IDF of n-grams.

    The topics are a truncated SVD, and let a model treat types of text differently. N-grams are
    words and word bigrams, and for short texts also character n-grams. Only those that at least
    FEWEST_TO_QUOTE rows hold are stored, as hashes.
    """

    reads = ("text",)
    suffix = "text"
    is_cached = True
    alpha: float = 1.0
    most: int = 50_000
    topics: NonNegativeInt = 8
    keep: bool = False

    def fit_vectorizers(self, frame: pd.DataFrame) -> Iterator[tuple[str, csr_array]]:
        self.short_, self.hashes_, self.idf_, self.topics_ = {}, {}, {}, {}
        for name, column in frame.items():
            self.short_[name] = not column.str.len().mean() > _MAX_SHORT_TEXT_CHARACTERS
            counts = _count_ngrams(column, self.short_[name])
            hashes, row_counts = np.unique(counts.indices, return_counts=True)
            most_frequent = np.argsort(-row_counts, kind="stable")[: self.most]
            frequent = most_frequent[row_counts[most_frequent] >= MIN_ROWS_TO_STORE]
            # Hash 0 is always there, so that a column without a frequent n-gram has a feature.
            self.hashes_[name] = np.union1d(hashes[frequent], [0])
            vocabulary_counts = self._select_vocabulary(name, counts)
            self.idf_[name] = TfidfTransformer().fit(vocabulary_counts).idf_
            values = self._apply_tfidf(name, vocabulary_counts)
            self.topics_[name] = _fit_topics(
                values[:: 1 + len(column) // _MAX_TOPIC_ROWS], self.topics
            )
            yield name, values

    def vectorize_column(self, name: str, column: pd.Series) -> csr_array:
        return self._apply_tfidf(
            name, self._select_vocabulary(name, _count_ngrams(column, self.short_[name]))
        )

    def _apply_tfidf(self, name: str, counts: csr_array) -> csr_array:
        """Convert counts to (1 + log(count)) * idf with unit L2 norm in each row, in place."""
        counts.data = (1 + np.log(counts.data)) * self.idf_[name][counts.indices]
        norms = np.sqrt(counts.power(2).sum(axis=1))
        counts.data /= np.repeat(norms, np.diff(counts.indptr))
        return counts

    def compute_unsupervised_outputs(self, name: str, values: csr_array) -> dict[str, np.ndarray]:
        projections = (values @ self.topics_[name]).T
        return {
            f"{name} (topic {number})": projection
            for number, projection in enumerate(projections, 1)
        }

    def fit_column(self, values: csr_array, targets: np.ndarray, weights: np.ndarray) -> Any:
        intercept = compute_weighted_mean(targets, weights)
        coefficients = ridge_regression(
            values,
            targets - intercept,
            self.alpha,
            sample_weight=weights,
            solver="sparse_cg",
            tol=0.01,
        )
        return intercept, np.atleast_2d(coefficients).T.astype(np.float32, order="C")

    def predict_column(self, state: Any, values: csr_array) -> np.ndarray:
        intercept, coefficients = state
        return np.asarray(values @ coefficients + intercept)

    def _select_vocabulary(self, name: str, counts: csr_array) -> csr_array:
        """Return the counts of the n-grams in the fitted vocabulary, one column for each."""
        hashes = self.hashes_[name]
        indices = find_indices(hashes, counts.indices).astype(counts.indices.dtype)
        is_in_vocabulary = indices >= 0
        starts = np.append(0, is_in_vocabulary.cumsum())[counts.indptr].astype(indices.dtype)
        return csr_array(
            (counts.data[is_in_vocabulary], indices[is_in_vocabulary], starts),
            (counts.shape[0], len(hashes)),
        )


def _fit_topics(values: csr_array, count: int) -> np.ndarray:
    """Return SVD loadings of shape (n-grams, count). Columns beyond the rank are zero."""
    topics = np.zeros((values.shape[1], count), np.float32)
    if count:
        _, singular_values, components = randomized_svd(
            values, count, n_oversamples=4, n_iter=1, random_state=0
        )
        nonzero_components = components[singular_values > 1e-6 * singular_values[0]]
        topics[:, : len(nonzero_components)] = nonzero_components.T
    return topics


def _count_ngrams(column: pd.Series, is_short: bool) -> csr_array:
    """Return the count of each hashed n-gram in each row."""
    row_ngrams = [
        _hash_ngrams(text if isinstance(text, str) else "", is_short) for text in column.tolist()
    ]
    hashes, counts = [hashes for hashes, _ in row_ngrams], [counts for _, counts in row_ngrams]
    ends = np.cumsum(list(map(len, hashes)))
    starts = np.append(0, ends).astype(get_index_dtype(maxval=ends[-1]))  # int32 is faster
    values = np.concatenate(counts, dtype=float)
    return csr_array(
        (values, np.concatenate(hashes), starts), (len(row_ngrams), _HASH_BUCKET_COUNT)
    )


@lru_cache(maxsize=100_000)  # every fold reads the same texts
def _hash_ngrams(text: str, is_short: bool) -> tuple[np.ndarray, np.ndarray]:
    hashes = list(map(murmurhash3_32, _extract_word_ngrams(text)))
    if is_short:
        for word in text.split():
            hashes += _hash_character_ngrams(word)
    distinct, counts = np.unique(
        np.array(hashes, np.int32) % _HASH_BUCKET_COUNT, return_counts=True
    )
    return distinct, counts.astype(np.int32)


@lru_cache(maxsize=100_000)
def _hash_character_ngrams(word: str) -> list[int]:
    return list(map(murmurhash3_32, _extract_character_ngrams(word)))

"""Models share the fits of slow feature steps through the cache, with unchanged results."""

from dataclasses import replace

import pandas as pd
import pytest
from joblib import Memory

from tabstudy.features.text import Tfidf
from tabstudy.modeling.training import train_model
from tests.support import generate_frame, make_recipe, prepare_frame

STEPS = {"text": {"kind": "tfidf", "topics": 2, "folds": 2}}
RECIPES = {"tree": make_recipe("tree", STEPS), "ridge": make_recipe("ridge", STEPS)}
FITS_PER_MODEL = 6  # five folds and the refit


@pytest.fixture(scope="module")
def table():
    table, _ = prepare_frame(generate_frame(classes=0, rows=120))
    notes = [
        f"parcel {index} came {'late' if target > 0 else 'early'}"
        for index, target in enumerate(table.target)
    ]
    notes = pd.Series(notes, table.features.index, dtype="str")
    return replace(table, features=table.features.assign(note=notes))


def train_models(table, directory, cache):
    """Train and save RECIPES. Return the number of tfidf fits, and the saved files' contents."""
    fitted_steps, fit_vectorizers = [], Tfidf.fit_vectorizers

    def record_fit(step, frame):
        fitted_steps.append(step)
        return fit_vectorizers(step, frame)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Tfidf, "fit_vectorizers", record_fit)
        for name, settings in RECIPES.items():
            (directory / name).mkdir()
            train_model(table, settings, cache=cache).save(directory / name)
    files = {path.relative_to(directory): path.read_bytes() for path in directory.glob("*/*")}
    return len(fitted_steps), files


@pytest.fixture(scope="module")
def uncached(table, tmp_path_factory):
    return train_models(table, tmp_path_factory.mktemp("uncached"), None)


@pytest.fixture(scope="module")
def cached(table, tmp_path_factory):
    cache = Memory(tmp_path_factory.mktemp("cache"), verbose=0)
    return train_models(table, tmp_path_factory.mktemp("cached"), cache)


def test_models_share_tfidf_fits(uncached, cached):
    assert (uncached[0], cached[0]) == (2 * FITS_PER_MODEL, FITS_PER_MODEL)


def test_cache_keeps_saved_bytes(uncached, cached):
    assert len(cached[1]) == 6  # the model, predictions and run record of each
    assert cached[1] == uncached[1]

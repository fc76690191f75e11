import pytest

from tabstudy.report.topics import refits


@pytest.fixture
def refit_in_process(monkeypatch):
    """Skip the start-up of one interpreter per model, in tests that do not check memory usage."""

    def refit_models(runs, samples, validation_features):
        return [refits._refit_model(run, samples, validation_features) for run in runs]

    monkeypatch.setattr(refits, "_refit_in_fresh_processes", refit_models)

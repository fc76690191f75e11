"""The keys of params.yaml that follow from the settings, for the loops and `params` of dvc.yaml.

These functions see settings that have not been validated, and leave errors to validation. Each
entry is a map, so that git can merge changes to the entries of different studies.
"""

from collections.abc import Callable, Mapping, MutableMapping
from copy import deepcopy
from typing import Any

from tabstudy.core import paths

type Params = Mapping[str, Any]

# The optional keys of a study that dvc.yaml declares. DVC fails on a declared key that is absent.
STUDY_DEFAULTS: dict[str, Any] = {
    "classes": [],
    "cut": False,
    "drop": [],
    "group": None,
    "time": None,
    "weight": None,
    "history": [],
    "lags": None,
    "split": {},
    "allow": {},
    "calibrate": "auto",
    "decision": {},
    "champion": None,
    "final_fit": "auto",
}
# By source, the optional keys of a data set that `fetch` reads.
_FETCH_KEYS = {"bundled": ["sha256"], "sample": ["sample"], "download": ["download", "sha256"]}


def fill_study_defaults(studies: Any) -> None:
    """Add each key of STUDY_DEFAULTS to the studies that lack it."""
    for study in studies.values() if isinstance(studies, Mapping) else ():
        if isinstance(study, MutableMapping):
            for key in STUDY_DEFAULTS:
                if key not in study:
                    study[key] = deepcopy(STUDY_DEFAULTS[key])


def get_entries(parent: Params, section: str) -> dict[str, Params]:
    """Return the maps under `section`, without those whose name would be unsafe in a shell."""
    children = parent.get(section)
    return {
        name: child
        for name, child in (children.items() if isinstance(children, Mapping) else ())
        if isinstance(name, str) and name.isascii() and name.isidentifier()
        if isinstance(child, Mapping)
    }


def derive_inputs(params: Params) -> dict[str, dict[str, Any]]:
    """Return, for each fetch stage, the path that it depends on and the settings of its source."""
    directories = {"bundled": paths.BUNDLED, "local": paths.LOCAL}
    inputs = {}
    for name, dataset in get_entries(params, "datasets").items():
        source = str(dataset.get("source"))
        # DVC needs a path even for a source that has none.
        path = directories[source] / name if source in directories else paths.STAGES / "__init__.py"
        inputs[name] = {"source": source, "path": path.as_posix()}
        inputs[name] |= {key: dataset[key] for key in _FETCH_KEYS.get(source, []) if key in dataset}
    return inputs


def derive_runs(params: Params) -> dict[str, dict[str, Any]]:
    """Return, for each train stage, its names and the study-wide settings that its fit reads.

    One key holds all of those settings, because DVC searches params.yaml once for each key.
    """
    return {
        f"{study_name}-{model_name}": {
            "study": study_name,
            "model": model_name,
            "features": model.get("features", "raw"),
            **{key: study[key] for key in ("transform", "monotone") if study.get(key)},
            **(_get_search_objective(study) if model.get("search") else {}),
        }
        for study_name, study in get_entries(params, "studies").items()
        for model_name, model in get_entries(study, "models").items()
    }


def _get_search_objective(study: Params) -> dict[str, Any]:
    """A search is scored by the first metric. The others matter only in learning a threshold."""
    decision, metrics = study.get("decision") or {}, study.get("metrics") or []
    if not (isinstance(decision, Mapping) and isinstance(metrics, list)):
        return {}
    learns_threshold = decision.get("threshold") == "auto"
    return {"decision": decision, "metrics": metrics if learns_threshold else metrics[:1]}


DERIVED_KEYS: dict[str, Callable[[Params], dict[str, Any]]] = {
    "inputs": derive_inputs,
    "runs": derive_runs,
}

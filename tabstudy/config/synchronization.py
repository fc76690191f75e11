"""Keep params.yaml consistent with conf/.

params.yaml is valid if conf/ composes to it, or if it is an experiment on the current conf/.
`data/experiment.json` identifies such an experiment: for each study that it overrides, it has the
digests of the settings without and with the overrides. Git tracks that file, so that an experiment
carries it along, and it is `{}` whenever no experiment is applied.
"""

from tabstudy.config import digests
from tabstudy.config.derived import DERIVED_KEYS, Params
from tabstudy.config.diff import diff_params, format_value
from tabstudy.core import filesystem, paths
from tabstudy.core.errors import ConfigError, TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.core.yaml_files import parse_yaml
from tabstudy.vcs import git

type Overrides = dict[str, dict[str, str | None]]  # the content of data/experiment.json

_MAX_LISTED_CHANGES = 10
_DISCARD_ADVICE = (
    "To keep an experiment, run `tabstudy promote NAME`. To discard this, run `tabstudy sync "
    "--force`."
)


def find_overrides(repository: Repository, params: Params) -> Overrides:
    """Return the digests of each study or data set in which `params` differs from conf/."""
    default = digests.get_default_digests(repository)
    actual = digests.compute_settings_digests(params)
    return {
        name: {"conf": default.get(name), "params": actual.get(name)}
        for name in sorted(default | actual)
        if default.get(name) != actual.get(name)
    }


def read_overrides(repository: Repository) -> Overrides:
    try:
        return dict(filesystem.read_json(repository / paths.APPLIED_EXPERIMENT))
    except FileNotFoundError, ValueError, TypeError:  # such as with a merge's conflict markers
        return {}


def write_overrides(repository: Repository, overrides: Overrides) -> None:
    filesystem.write_json(repository / paths.APPLIED_EXPERIMENT, overrides)


def list_unsynced_names(repository: Repository, params: Params) -> list[str]:
    """Return the studies and data sets whose `params` follow from neither conf/ nor overrides."""
    recorded = read_overrides(repository)
    overrides = find_overrides(repository, params)
    return [name for name, pair in overrides.items() if recorded.get(name) != pair]


def check_synchronized(repository: Repository, params: Params) -> None:
    """Raise unless `params` is what conf/ composes to, with the applied experiment's overrides."""
    if list_unsynced_names(repository, params):
        from tabstudy.config.composition import compose_params  # Hydra is slow to import

        _ = compose_params(repository / paths.CONF).settings  # raises for an invalid key
        raise ConfigError(
            "params.yaml is out of date: conf/ has changed since it was composed, or it has been "
            "edited. Make edits in conf/, and run `tabstudy sync`."
        )
    for key, derive in DERIVED_KEYS.items():
        if params.get(key) != derive(params):
            raise ConfigError(
                f"An edit to params.yaml has left its `{key}` out of date. Make the edit in conf/ "
                "instead, and run `tabstudy sync --force`."
            )


def check_params_replaceable(repository: Repository, replacement: Params | None = None) -> None:
    """Raise if params.yaml holds an experiment or an edit that conf/ and `replacement` lack."""
    from tabstudy.config.composition import compose_params

    if not (repository / paths.PARAMS).exists():
        return
    git.check_no_conflicts(repository, paths.PARAMS)
    try:
        params = repository.read_params()
        modified_names = _list_modified_names(repository, params)
    except TabstudyError, AttributeError, TypeError:
        digests.get_default_digests(repository)  # raises if the error is in conf/
        raise ConfigError(
            f"params.yaml has been edited and cannot be read. {_DISCARD_ADVICE}"
        ) from None
    if not modified_names:
        return
    for candidate in filter(None, (replacement, compose_params(repository / paths.CONF).params)):
        changes = diff_params(candidate, params)
        lost_changes = [c for c in changes if modified_names.intersection(c.keys[1:2])]
        if not lost_changes:
            return
    lines = "".join(
        f"\n  {change.dotted_key}: {format_value(change.after)}"
        for change in lost_changes[:_MAX_LISTED_CHANGES]
    )
    raise ConfigError(
        f"params.yaml holds an applied experiment or an edit, unlike conf/:{lines}\n"
        f"{_DISCARD_ADVICE}"
    )


def _list_modified_names(repository: Repository, params: Params) -> set[str]:
    """Return the names whose `params` are an experiment's, or are in neither conf/ nor git."""
    actual = digests.compute_settings_digests(params)
    experiment_names = {
        name
        for name, pair in read_overrides(repository).items()
        if pair.get("params") == actual.get(name)
    }
    digests.get_default_digests(repository)  # adds the current conf/ to the earlier ones
    unexplained = set(actual.items()) - digests.list_earlier_default_digests(repository)
    for revision in ("", "HEAD") if unexplained else ():
        stored = parse_yaml(git.read_file(repository, revision, paths.PARAMS), paths.PARAMS)
        unexplained -= set(digests.compute_settings_digests(stored).items())
    return experiment_names | {name for name, _ in unexplained}

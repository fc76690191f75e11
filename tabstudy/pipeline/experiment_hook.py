"""What must happen in `dvc exp run` before DVC checks out the outputs, which precedes any stage.

Composing conf/ is the only code of ours that DVC has run by then, so the Hydra plug-in calls this.
"""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tabstudy.config import composition, synchronization
from tabstudy.config.derived import Params
from tabstudy.core import paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.pin import check_pin
from tabstudy.core.repository import Repository
from tabstudy.pipeline import local_data, outputs
from tabstudy.pipeline.entry import START_SERVER_OPTION
from tabstudy.vcs.dvc_adapter import experiments


def install_hook(repository_root: Path, dvc_arguments: Sequence[str]) -> None:
    """Extend Hydra in DVC's process, so that composing conf/ also prepares the experiment."""
    repository = Repository(repository_root)

    def prepare_experiment(settings: Params) -> None:
        try:
            _prepare_experiment(repository, settings, dvc_arguments)
        except TabstudyError as error:
            sys.exit(f"error: {error}")
        composition.register_resolver(prepare_experiment)  # composing the defaults replaced it

    composition.register_extensions(repository / paths.CONF)
    composition.register_resolver(prepare_experiment)


def _prepare_experiment(repository: Repository, settings: Params, arguments: Sequence[str]) -> None:
    check_pin(repository.root)
    if not {"--queue", "--temp", "--dry"} & set(arguments):
        # The server imports the libraries while DVC prepares. It runs in the stages' `python`.
        with suppress(OSError):
            subprocess.run(["python", "-m", "stages", START_SERVER_OPTION], cwd=repository.root)
    # The checkout would delete a user's file from an output directory, and before it DVC would
    # commit another branch's imported files as this branch's.
    outputs.check_no_user_files(repository, outputs.list_pipeline_outputs(settings))
    local_data.check_local_data(repository)
    experiments.suppress_checkout_warnings()
    overrides = synchronization.find_overrides(repository, settings)
    synchronization.write_overrides(repository, overrides)

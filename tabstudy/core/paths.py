"""The paths of a study repository, relative to its root, and the names of output files."""

from pathlib import Path

CONF = Path("conf")
ENABLED = Path("conf/enabled")
CUSTOM = Path("custom")
STAGES = Path("stages")
PARAMS = Path("params.yaml")
PYPROJECT = Path("pyproject.toml")
LOCK = Path("dvc.lock")
REPORTS_LOCK = Path("reports/dvc.lock")
APPLIED_EXPERIMENT = Path("data/experiment.json")
CHECKED = Path("data/checked")
FINGERPRINTS = Path("data/fingerprints")
MANIFESTS = Path("data/fingerprints/written")
BUNDLED = Path("data/bundled")
LOCAL = Path("data/local")
DOWNLOADS = Path("data/downloads")
RAW = Path("data/raw")
PREPARED = Path("data/prepared")
RUNS = Path("data/runs")
EVALUATED = Path("data/evaluated")
PLOTS = Path("data/plots")
DIAGNOSTICS = Path("data/diagnostics")
REPORTS = Path("reports")
INDEX_PAGE = Path("reports/index.html")
TABLES = Path("reports/tables")
METRICS = Path("metrics")
MODELS = Path("models")

# Local state, which git ignores and which can be deleted while no command runs.
SCRATCH = Path(".dvc/tmp/tabstudy")
VALIDATED = Path(".dvc/tmp/validated")
COMPOSED_DIGESTS = Path(".dvc/tmp/composed")
FINGERPRINT_HISTORY = Path(".dvc/tmp/fingerprints")
LOCAL_DATA_STATE = Path(".dvc/tmp/local_data")
STEP_CACHE = Path(".dvc/tmp/steps")

TABLE = "table.parquet"
SUMMARY = "summary.json"
PREDICTIONS = "predictions.parquet"
RUN = "run.json"
MODEL = "model.skops"
METADATA = "metadata.json"
ENTRY = "entry.json"
BLEND = "blend"
LAST_VALUE = "last_value"
CHAMPION = "champion"
RAW_SUMS = "sha256.json"

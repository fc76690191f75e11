"""Copy or download a data set's raw files."""

from tabstudy.core import paths
from tabstudy.io.sources import fetch_raw_files
from tabstudy.pipeline.stage import StageContext


def main(context: StageContext, dataset_name: str) -> None:
    dataset = context.settings.datasets[dataset_name]
    with context.write_directory(paths.RAW / dataset_name) as output_directory:
        fetch_raw_files(context.repository.root, dataset_name, dataset, output_directory)

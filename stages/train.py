"""Cross-validate one model, after any search, and refit it on all the training rows."""

from tabstudy.core import paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.runs import Candidate, Recipe
from tabstudy.core.table import Table
from tabstudy.modeling.search import tune_hyperparameters
from tabstudy.modeling.training import train_model
from tabstudy.pipeline.stage import StageContext


def main(context: StageContext, study_name: str, model_name: str) -> None:
    study = context.settings.get_study(study_name)
    table = Table.load(context.repository / paths.PREPARED / study_name / paths.TABLE)
    recipe, candidates = Recipe.from_study(study, model_name), list[Candidate]()
    executor, cache = context.executor, context.step_cache

    try:
        if recipe.model.search:
            recipe, candidates = tune_hyperparameters(
                table.train, recipe, study.task, executor, cache
            )
        table = table.drop_scoring_columns()
        result = train_model(table, recipe, executor, cache)
    except ValueError as error:  # how estimators reject their input
        raise TabstudyError(f"studies.{study_name}.models.{model_name}: {error}") from error

    with context.write_directory(paths.RUNS / study_name / model_name) as output_directory:
        result.save(output_directory, candidates)

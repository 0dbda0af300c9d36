"""`task=select`: choose columns on all rows, assess the procedure, and predict a second file."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from heartjax.cli import configured
from heartjax.cli.configured import arguments, listed
from heartjax.cli.schemas import FormatSettings, SelectTaskSettings
from heartjax.cli.task import Outcome, TableTask
from heartjax.data.dataset import Dataset
from heartjax.data.loading import load_like
from heartjax.data.words import counted
from heartjax.errors import InputError
from heartjax.evaluation.cross_check import cross_check
from heartjax.evaluation.external import predict_table
from heartjax.evaluation.nested import assess
from heartjax.hints import Progress
from heartjax.report import sections
from heartjax.selector import FeatureSelector
from heartjax.settings import SearchSettings

_FINAL_SHARE = 0.1  # of the progress bar


class SelectTask(TableTask[SelectTaskSettings]):
    schema = SelectTaskSettings

    def __init__(self, settings: SelectTaskSettings, folder: Path):
        super().__init__(settings, folder)
        if settings.data.test_path is not None:
            X, y = self._test_file(needed=[])
            self.data_hash += "+" + Dataset(X, pd.Series([0]) if y is None else y).digest

    def run(self, progress: Progress) -> Outcome:
        data, selector = self.data, self._selector()
        problem = selector.fit_problem(
            data.X,
            data.y,
            data.groups,
            lambda share: progress(_FINAL_SHARE * share),
            folder=self.folder / "final",
        )
        external = None
        if self.settings.data.test_path is not None:
            X, y = self._test_file(needed=selector.selected_)
            external = predict_table(problem, selector.support_, data, X, y)
        found = assess(
            selector,
            data.X,
            data.y,
            data.groups,
            seed=self.settings.seed,
            folder=self.folder / "folds",
            progress=lambda share: progress(_FINAL_SHARE + (1 - _FINAL_SHARE) * share),
            **asdict(self.settings.assess),
        )

        notes = [*selector.notes_, *found.notes]
        record = self.facts(problem.feature_names, problem.metric, notes) | {
            "selected": selector.selected_,
            "fitness": selector.fitness_,
            "exact": selector.exact_,
            **found.to_dict(),
        }
        count = f"{len(selector.selected_):,} of {counted(problem.n_features, 'feature')}"
        answer = [f"Selected {count}: {sections.name_list(selector.selected_)}."]
        answer += [*found.sentences(), *(external.sentences if external else []), *selector.notes_]
        final = replace(selector.result_, dataset=data.name)
        # These searches saw every row, so they have no held-out score of their own.
        tables = {"runs.csv": final.to_frame().assign(test_score=np.nan)}
        if external:
            record["test_scores"], tables["predictions.csv"] = external.scores, external.predictions
        summary = sections.data_section(data, found.notes)
        page = sections.select_page(data.name, final, found, answer, summary)
        return Outcome(
            page, record, tables, cross_check(problem, [selector.support_, *final.masks])
        )

    def _selector(self) -> FeatureSelector:
        settings = self.settings
        options = configured.problem_options(settings) | arguments(settings, SearchSettings)
        options["optimizer"] = list(configured.optimizers(settings.optimizer).values())
        configured.refuse_unused_transfer(options["optimizer"], settings.transfer)
        for name in ("optimizer", "population", "transfer"):
            if len(values := listed(options[name])) != 1:
                raise InputError(f"task=select takes one {name}. Use -m to try several.")
            options[name] = values[0]
        model = configured.model(settings.model, settings.metric)
        return FeatureSelector(model=model, random_state=options.pop("seed"), **options)

    def _test_file(self, needed: list[str]) -> tuple[pd.DataFrame, pd.Series | None]:
        data = self.settings.data
        return load_like(
            str(data.test_path),
            self.data.with_group_column(),
            needed=needed,
            **arguments(data, FormatSettings),
        )

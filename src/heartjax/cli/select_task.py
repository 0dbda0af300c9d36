"""`task=select`: choose columns on all rows, assess the procedure, and hand over its model."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from heartjax.cli import configured
from heartjax.cli.configured import arguments, listed
from heartjax.cli.handing_over import FILES, HandOver, check, hand_over
from heartjax.cli.schemas import SelectTaskSettings
from heartjax.cli.task import Outcome, Record, TableTask
from heartjax.errors import InputError
from heartjax.evaluation.assessment import Assessment
from heartjax.evaluation.cross_check import cross_check
from heartjax.evaluation.directions import directions
from heartjax.evaluation.measures import checked_threshold, measures
from heartjax.evaluation.nested import assess
from heartjax.hints import Progress
from heartjax.report.selection.findings import Findings, Measured, SecondFile
from heartjax.report.selection.methods import methods
from heartjax.report.selection.page import select_page
from heartjax.selector import FeatureSelector
from heartjax.settings import SearchSettings

_FINAL_SHARE = 0.1  # of the progress bar


class SelectTask(TableTask[SelectTaskSettings]):
    schema = SelectTaskSettings
    own_files = FILES

    def __init__(self, settings: SelectTaskSettings, folder: Path):
        super().__init__(settings, folder)
        self.data_hash += check(self.data, settings)

    def run(self, progress: Progress) -> Outcome:
        data, selector = self.data, self._selector()
        self._check_threshold(selector)
        problem = selector.fit_problem(
            data.X,
            data.y,
            data.groups,
            lambda share: progress(_FINAL_SHARE * share),
            folder=self.folder / "final",
        )
        # Before the long assessment, since the test file may lack a selected column.
        handed = hand_over(selector.model_, data, self.settings, self.folder, problem.metric)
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
        findings = self._findings(selector, found, handed)
        page = select_page(findings)
        record = self.facts(problem.feature_names, problem.metric, [*selector.notes_, *found.notes])
        record |= _record(findings, handed)
        final = replace(selector.result_, dataset=data.name)
        # These searches saw every row, so they have no held-out score of their own.
        tables = {"runs.csv": final.to_frame().assign(test_score=np.nan), **handed.tables}
        return Outcome(
            page, record, tables, cross_check(problem, [selector.support_, *final.masks])
        )

    def _selector(self) -> FeatureSelector:
        settings = self.settings
        options = configured.problem_options(settings) | arguments(settings, SearchSettings)
        options["optimizer"] = list(configured.optimizers(settings.optimizer).values())
        options["transfer"] = configured.transfers(settings.transfer)
        configured.refuse_unused_transfer(options["optimizer"], settings.transfer)
        for name in ("optimizer", "population", "transfer"):
            if len(values := listed(options[name])) != 1:
                raise InputError(f"task=select takes one {name}. Use -m to try several.")
            options[name] = values[0]
        options["formula"] = configured.formula(settings.formula)
        model = configured.model(settings.model, settings.metric)
        return FeatureSelector(model=model, random_state=options.pop("seed"), **options)

    def _check_threshold(self, selector: FeatureSelector) -> None:
        if checked_threshold(self.settings.threshold) == SelectTaskSettings.threshold:
            return
        if (count := self.data.y.nunique()) != 2:
            raise InputError(
                f"threshold needs two classes, and the label has {count:,} values. Remove it, or "
                "name a class with data.positive."
            )
        if not isinstance(selector.model, str) and not hasattr(selector.model, "predict_proba"):
            raise InputError(
                f"threshold needs probabilities, which {type(selector.model).__name__} does not "
                "give. Remove it, or choose another model."
            )

    def _findings(self, selector: FeatureSelector, found: Assessment, handed: HandOver) -> Findings:
        data, threshold, test_file = self.data, self.settings.threshold, None
        outer = found.untouched._replace(classes=data.class_names(found.untouched.classes))
        if (external := handed.external) is not None:
            rows = external.untouched
            measured = None if rows is None else Measured(rows, measures(rows, threshold))
            test_file = SecondFile(external.sentences, external.cautions, measured)
        return Findings(
            data,
            selector,
            found,
            Measured(outer, measures(outer, threshold)),
            directions(selector.model_, data.X),
            handed.sentences,
            handed.equation,
            test_file,
        )


def _record(findings: Findings, handed: HandOver) -> Record:
    selector = findings.selector
    record: Record = {
        "selected": selector.selected_,
        "fitness": selector.fitness_,
        "exact": selector.exact_,
        "family": selector.family_,
        "positive_class": findings.positive_class,
        "directions": findings.directions["direction"].to_dict(),
        **findings.assessment.to_dict(),
        "measures": findings.outer.measures.to_dict(),
        "warnings": findings.warnings,
        "methods": methods(findings),
    }
    if handed.external is not None:
        measured = findings.test_rows
        record["test_scores"] = handed.external.scores
        record["test_measures"] = measured and measured.measures.to_dict()
    return record

"""`task=search` and `task=exhaustive`: search most rows, and score on the rest."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from heartjax.cli import configured
from heartjax.cli.schemas import ExhaustiveTaskSettings, HoldoutTaskSettings, SearchTaskSettings
from heartjax.cli.sweeping import run_sweep, saved_work
from heartjax.cli.task import Outcome, Record, TableTask
from heartjax.digits import number
from heartjax.engine.exhaustive import exhaustive
from heartjax.engine.planner import Planner
from heartjax.evaluation.assessment import Untouched
from heartjax.evaluation.cross_check import cross_check
from heartjax.evaluation.outer_fold import untouched_predictions
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.positive_metric import for_positive_class
from heartjax.hints import Progress
from heartjax.report import sections
from heartjax.report.page import Section


class _Findings(NamedTuple):
    record: Record
    answer: list[str]
    data: Section
    untouched: Untouched


class _HoldoutTask[H: HoldoutTaskSettings](TableTask[H]):
    def holdout(self) -> Holdout:
        return configured.holdout(self.settings)

    def findings(self, mask: np.ndarray, fitness: float, lead: str) -> _Findings:
        """Score a subset on the held-out rows, and describe it."""
        holdout = self.holdout()
        problem, names = holdout.problem, holdout.problem.names(mask)
        usable = problem.constraints.usable
        score, every = holdout.score([mask, usable])
        baseline = f"all {'' if usable.all() else 'allowed '}features ({usable.sum():,})"
        record = self.facts(problem.feature_names, problem.metric, problem.notes) | {
            "selected": names,
            "fitness": fitness,
            "test_rows": len(holdout.test),
            "test_score": score,
            "all_features_test_score": every,
        }
        answer = [
            f"{lead}: {sections.name_list(names)} (fitness {number(fitness)}).",
            f"Its {problem.metric} on {len(holdout.test):,} held-out rows is {number(score, 3)}, "
            f"against {number(every, 3)} "
            f"with {baseline}. One split is noisy: task=select gives an interval.",
            *problem.notes,
            *scored_class_note(holdout),
        ]
        untouched = untouched_predictions(holdout, *holdout.fit(mask))
        return _Findings(record, answer, sections.data_section(self.data, []), untouched)


def scored_class_note(holdout: Holdout) -> list[str]:
    """A search keeps to the papers' protocol, which scores the class that sorts last."""
    metric, classes = holdout.task.metric, holdout.task.classes
    if isinstance(for_positive_class(metric.name, classes), str):
        return []
    return [
        f"Here {metric.name} is that of {classes[1]!r}, the class that sorts last. Set "
        f"data.positive to score {classes[0]!r}."
    ]


class SearchTask(_HoldoutTask[SearchTaskSettings]):
    schema = SearchTaskSettings
    joins_summary = True

    def saved_work(self) -> list[str]:
        return saved_work([self.data.name], self.settings, self.folder)

    def run(self, progress: Progress) -> Outcome:
        settings, holdout = self.settings, self.holdout()
        specs = configured.specs(settings, configured.optimizers(settings.optimizer))
        # Decided from this job alone, so that a resumed multirun decides the same.
        plans = Planner(holdout.problem).plans(list(specs.values()), settings.table, afresh=True)
        methods = {plan.method for plan in plans}
        table = True if "table" in methods else None if "exact" in methods else False
        results = run_sweep({self.data.name: holdout}, settings, table, self.folder, progress)

        best = min(results.results, key=lambda each: (each.fitness.min(), each.best_mask.sum()))
        fitness = float(best.fitness.min())
        lead = (
            "Best subset, the certified optimum" if fitness == best.optimum else "Best subset found"
        )
        record, answer, data, untouched = self.findings(best.best_mask, fitness, lead)
        if best.optimum is not None and fitness > best.optimum:
            answer.insert(1, f"No repeat reached the certified optimum, {number(best.optimum)}.")
        record |= {"optimum": best.optimum, "summary": results.summary().to_dict("records")}
        check = cross_check(holdout.problem, np.concatenate([r.masks for r in results.results]))
        page = sections.search_page(results, answer, data, untouched)
        page = replace(page, footer=[*page.footer, *dict.fromkeys(map(str, plans))])
        return Outcome(page, record, {"runs.csv": results.to_frame()}, check)


class ExhaustiveTask(_HoldoutTask[ExhaustiveTaskSettings]):
    schema = ExhaustiveTaskSettings

    def run(self, progress: Progress) -> Outcome:
        holdout = self.holdout()
        exact = exhaustive(holdout.problem, progress=progress)
        lead = f"The best of all {exact.evaluations:,} subsets"
        record, answer, data, untouched = self.findings(exact.mask, exact.fitness, lead)
        front = exact.front.to_frame().assign(test_score=holdout.score(exact.front.masks))
        record |= {"optimum": exact.fitness, "front": front.to_dict("records")}
        run = {"dataset": self.data.name, "optimizer": "exhaustive", "population": 0, "repeat": 0}
        runs = front.iloc[[exact.front.fitness.argmin()]].assign(**run)
        runs = runs[[*run, "fitness", "n_selected", "selected", "test_score"]]
        tables = {"runs.csv": runs.assign(evaluations=exact.evaluations, regret=0.0)}
        page = sections.exhaustive_page(self.data.name, exact, answer, data, untouched)
        check = cross_check(holdout.problem, exact.front.masks)
        return Outcome(page, record, tables | {"front.csv": front}, check)

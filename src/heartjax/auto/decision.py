"""Pick one trial, and describe the pick in plain values that a folder can keep."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax.auto.estimators import CalibratedClassifier, CalibratedRegressor
from heartjax.auto.families import FAMILIES
from heartjax.auto.trials import Trial
from heartjax.engine.choice import Choice
from heartjax.engine.front import Front
from heartjax.engine.result import SearchResult
from heartjax.engine.spec import SearchSpec
from heartjax.fitness.problem import Problem

_FEATURE_HANDICAP = 0.002  # each feature must lower the loss by this share


class Decision(NamedTuple):
    """What a `Choice` needs beside its `SearchResult`.

    Attributes:
        model: The settings of the calibrated estimator.
        front_scores: The score of each subset in the result's front.
        votes: The positions of the features that each inner fold chose, at the winning size.
        candidates: The rows of `Choice.candidates`.
        notes: Sentences for the user.
    """

    model: dict[str, Any]
    front_scores: list[float]
    votes: list[list[int]]
    candidates: list[dict[str, Any]]
    notes: list[str]

    def choice(self, problem: Problem, result: SearchResult) -> Choice:
        classifies = problem.task.target.categorical
        votes = np.array([np.isin(np.arange(problem.n_features), each) for each in self.votes])
        by_size = pd.Series(self.front_scores, result.front.sizes, dtype=float)
        return Choice(
            result,
            (CalibratedClassifier if classifies else CalibratedRegressor)(**self.model),
            FAMILIES[self.model["family"]].called(classifies),
            lambda masks: by_size[masks.sum(axis=1)].to_numpy(),
            votes,
            pd.DataFrame(self.candidates).astype({"score": float}),
            [*problem.rows.notes, *self.notes],
        )


def decide(
    problem: Problem, trials: list[Trial], spec: SearchSpec, submitted: int, notes: list[str]
) -> tuple[SearchResult, Decision]:
    """The fittest trial wins, once larger subsets and less simple families bear a handicap."""
    masks, weights = np.array([each.proposal.mask for each in trials]), problem.evaluator.weights
    scores, penalties = np.array([each.score for each in trials]), weights.penalties(masks)
    fitness = np.asarray(weights.fitness(scores, penalties))
    losses = np.asarray(weights.fitness(scores, 0 * penalties))
    handicaps = np.array([FAMILIES[each.family].handicaps[each.proposal.search] for each in trials])
    handicaps /= np.sqrt(len(problem.sample.targets))  # as the noise in a loss falls
    handicaps += _FEATURE_HANDICAP * weights.sizes(masks)
    table = pd.DataFrame(
        {
            "family": [each.family for each in trials],
            "n_selected": masks.sum(axis=1),
            "score": scores,
            "standing": fitness + handicaps * np.abs(np.nan_to_num(losses, posinf=0)),
            "simplicity": handicaps,
        }
    )
    table = table.sort_values(["standing", "simplicity"], kind="stable")
    table = table.drop_duplicates(["family", "n_selected"])
    place = table.index[0]
    winner = trials[place]
    front = table[table["family"] == winner.family].sort_values("n_selected").index
    result = SearchResult(
        problem.name,
        spec.label,
        spec.population,
        problem.metric,
        masks=masks[[place]],
        fitness=fitness[[place]],
        curves=fitness[[place]][:, None],
        evaluations=np.array([submitted + len(trials)]),
        spent=np.array([submitted + len(trials)]),
        front=Front(masks[front], fitness[front], problem.feature_names),
    )
    return result, Decision(
        {"family": winner.family, **winner.calibration._asdict(), "random_state": spec.seed},
        scores[front].tolist(),
        [np.flatnonzero(each).tolist() for each in winner.proposal.by_fold],
        _candidates(table.assign(chosen=table.index == place), problem.task.target.categorical),
        notes,
    )


def _candidates(table: pd.DataFrame, classifies: bool) -> list[dict[str, Any]]:
    return [
        row | {"family": family.called(classifies)}
        for name, family in FAMILIES.items()
        for row in table[table["family"] == name]
        .sort_values("n_selected")[["family", "n_selected", "score", "chosen"]]
        .to_dict("records")
    ]

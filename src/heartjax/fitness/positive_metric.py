"""Aim a metric of one class, such as recall, at the positive class wherever that sorts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import jax
import numpy as np
from sklearn import metrics

from heartjax.fitness.batch_metrics import Counts, PerClass
from heartjax.fitness.metrics import Metric, named_metric
from heartjax.hints import Scorer
from heartjax.prepare.positive import positive_place

_SCORERS = {
    "average_precision": partial(
        metrics.make_scorer,
        metrics.average_precision_score,
        response_method=("decision_function", "predict_proba"),
    ),
    "jaccard": partial(metrics.make_scorer, metrics.jaccard_score),
}


@dataclass(frozen=True)
class _Swapped:
    ratio: Callable[[Counts], jax.Array]

    def __call__(self, counts: Counts) -> jax.Array:
        return self.ratio(counts)[::-1]


def for_positive_class(metric: str | Scorer | Metric, labels: np.ndarray) -> str | Scorer | Metric:
    """Return `metric` as it is, unless it is named and would score the healthy class."""
    if not isinstance(metric, str) or not (named := named_metric(metric)):
        return metric
    classes = np.unique(labels)
    if len(classes) != 2 or positive_place(classes) == 1:
        return metric
    # As the user's own, the metric is told apart from its namesake in saved searches.
    if named.binary and isinstance(named.batched, PerClass):
        batched = replace(named.batched, ratio=_Swapped(named.batched.ratio))
        reference = partial(named.reference, pos_label=0)
        return replace(named, reference=reference, batched=batched, users_own=True)
    if named.name in _SCORERS:
        return replace(named, reference=_SCORERS[named.name](pos_label=classes[0]), users_own=True)
    return metric

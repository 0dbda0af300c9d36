"""Order predictions so that the positive class is the second of two, as all measures take it."""

from heartjax.evaluation.assessment import Untouched
from heartjax.prepare.positive import positive_place


def with_positive_last(rows: Untouched) -> Untouched:
    """Swap two sorted classes if the first is the positive one."""
    if len(rows.classes) != 2 or positive_place(rows.classes) == 1:
        return rows
    return rows._replace(
        classes=rows.classes[::-1],
        truth=1 - rows.truth,
        predicted=1 - rows.predicted,
        ranking=None if rows.ranking is None else rows.ranking[:, ::-1],
        probabilities=None if rows.probabilities is None else rows.probabilities[:, ::-1],
    )

"""The kinds of model, simplest first, and the searches that propose subsets to each."""

from collections.abc import Callable
from typing import NamedTuple

from heartjax.auto.learners import ForestAndKernel, KernelRidge, Learner, Lesson, Linear

PENALTY, WEAK_PENALTY = 5.0, 0.03


class Family(NamedTuple):
    """A kind of model.

    Attributes:
        words: What a report calls it, for classes and for values.
        fit: Takes a lesson, the number of trees for any forest, and a seed.
        handicaps: The searches whose subsets it is tried on. Each has a number which, over the root
            of the rows, is the share of loss that is added before candidates are compared. It is
            higher for a less simple model, and for a search whose subsets often win by luck.
    """

    words: tuple[str, str]
    fit: Callable[[Lesson, int, int], Learner]
    handicaps: dict[str, float]

    def called(self, classifies: bool) -> str:
        return self.words[not classifies]


FAMILIES = {
    "linear": Family(
        ("logistic regression", "ridge regression"),
        lambda lesson, trees, seed: Linear(lesson, PENALTY),
        {"forward": 0.4, "forest": 0.0},
    ),
    "weak_penalty": Family(
        ("weakly penalised logistic regression", "weakly penalised ridge regression"),
        lambda lesson, trees, seed: Linear(lesson, WEAK_PENALTY),
        {"forward": 1.0},
    ),
    "kernel": Family(
        ("kernel ridge regression", "kernel ridge regression"),
        lambda lesson, trees, seed: KernelRidge(lesson),
        {"neighbours": 2.4},
    ),
    "forest_and_kernel": Family(
        ("a forest averaged with a kernel model", "a forest averaged with a kernel model"),
        ForestAndKernel,
        {"forest": 0.5},
    ),
}

"""The kinds of number that a kernel gives for a row. The first axis of `scores` is the class."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import softmax

from heartjax.fitness.arrays import Array, library_of

# How far an SVM's decision may be from the optimum's. `SVC` itself stops as far off for a C of 30.
DECISION_ERROR = 0.02

# Beyond these, a float64 probability is as good as 0 or 1. Such rows tie in the probabilities that
# a user gets, so they must tie in the search too.
LEAST_LOG_ODDS, MOST_LOG_ODDS = -700.0, 32.0
_STEPS_PER_LOG_ODDS = 2.0**12


@dataclass(frozen=True)
class Votes:
    """Whole numbers that add up to `total` for each row."""

    total: int

    def log_probabilities(self, scores: jax.Array) -> jax.Array:
        return jnp.log(scores.astype(jnp.float32) / self.total)

    def ranking(self, scores: Array) -> Array:
        """What orders the rows for each class, or for the second of two."""
        return scores[1:] if len(scores) == 2 else scores

    def float64_probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores.astype(np.float64) / self.total


@dataclass(frozen=True)
class Logits:
    """Log probabilities, up to a shift that all classes of a row share.

    Attributes:
        decides: Whether the estimator has a `decision_function`, which ranks two classes in place
            of its probabilities.
    """

    decides: bool = True

    def log_probabilities(self, scores: jax.Array) -> jax.Array:
        return jax.nn.log_softmax(scores, axis=0)

    def ranking(self, scores: Array) -> Array:
        """Log odds: float32 probabilities near 1 would all tie."""
        if len(scores) == 2:
            odds = scores[1:] - scores[:1]
            return odds if self.decides else odds.clip(LEAST_LOG_ODDS, MOST_LOG_ODDS)
        gaps = scores - scores.max(0, keepdims=True)
        behind = jnp.where(gaps < 0, jnp.exp(gaps), 0.0)
        leaders = (gaps == 0).astype(gaps.dtype).sum(0, keepdims=True)
        total = behind.sum(0, keepdims=True)
        others = jnp.where(gaps < 0, total - behind + leaders, total + (leaders - 1))
        return (gaps - jnp.log(jnp.maximum(others, 1e-30))).clip(LEAST_LOG_ODDS, MOST_LOG_ODDS)

    def float64_probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores.astype(np.float64), axis=0)


@dataclass(frozen=True)
class WeightedVotes(Logits):
    """The log of each class's weight. Many rows may have equal shares, from other weights."""

    decides: bool = False

    def ranking(self, scores: Array) -> Array:
        """Log odds in coarse steps, so that float32's rounding does not part those rows."""
        return jnp.rint(super().ranking(scores) * _STEPS_PER_LOG_ODDS)


@dataclass(frozen=True)
class Numbers:
    """One predicted value for each row."""


@dataclass(frozen=True)
class Decisions:
    """An SVM's `decision_function`, which gives no probabilities.

    For two classes it follows its own negative. For more, it is each class's votes, plus a
    confidence of less than a third.

    Attributes:
        break_ties: Whether the confidence settles equal votes. Otherwise the first class wins.
    """

    break_ties: bool = False

    def ranking(self, scores: Array) -> Array:
        return scores[1:] if len(scores) == 2 else scores

    def standings(self, scores: Array) -> Array:
        """Scores of which the first highest is the predicted class."""
        library = library_of(scores)
        if len(scores) == 2:  # a decision of 0 goes to the second class
            return library.stack([scores[1] < 0, scores[1] >= 0]).astype(scores.dtype)
        return scores if self.break_ties else library.rint(scores)


ClassOutput = Votes | Logits
Output = ClassOutput | Decisions | Numbers

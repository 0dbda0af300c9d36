"""Put columns on one scale, whatever their units."""

import numpy as np

_SOFT_LIMIT = 1.5  # deviations from the mean, beyond which `softened` grows by the logarithm
_OUTER_SHARE, _WILD_SPANS = 0.1, 10


class Scales:
    """Centres each column, and divides it by its standard deviation.

    A column with two values is divided by half their gap instead. Its deviation would make a rare
    sign count for more than any common one.
    """

    def __init__(self, matrix: np.ndarray):
        low, high = matrix.min(axis=0), matrix.max(axis=0)
        two_valued = ((matrix == low) | (matrix == high)).all(axis=0)
        spreads = np.where(two_valued, (high - low) / 2, matrix.std(axis=0))
        self.means, self.spreads = matrix.mean(axis=0), np.where(spreads > 0, spreads, np.inf)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return (matrix - self.means) / self.spreads


def limits_of(matrix: np.ndarray) -> np.ndarray:
    """Return `(2, columns)` bounds against wild values, like an age of 999, or else infinity.

    One such cell would flatten its column. It lies beyond the middle 80% of the column's distinct
    values by ten times their span, and counts as the nearest value that does not.
    """
    ordered = np.sort(matrix, axis=0)
    ranks = np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) > 0, axis=0)
    outer = np.ceil(_OUTER_SHARE * ranks[-1])
    lower, upper = (
        np.take_along_axis(ordered, (ranks >= rank).argmax(axis=0)[None], axis=0)[0]
        for rank in (outer, ranks[-1] - outer)
    )
    reach = np.where(upper > lower, _WILD_SPANS * (upper - lower), np.inf)
    tame = (ordered >= lower - reach) & (ordered <= upper + reach)
    low = ordered.min(axis=0, where=tame, initial=np.inf)
    high = ordered.max(axis=0, where=tame, initial=-np.inf)
    return np.stack([np.where(tame[0], -np.inf, low), np.where(tame[-1], np.inf, high)])


def softened(scaled: np.ndarray) -> np.ndarray:
    """Draw outliers in, so that they decide no distance and take up no random splits."""
    return _SOFT_LIMIT * np.arcsinh(scaled / _SOFT_LIMIT)

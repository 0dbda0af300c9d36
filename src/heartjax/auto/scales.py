"""Put columns on one scale, whatever their units."""

import numpy as np

_SOFT_LIMIT = 1.5  # deviations from the mean, beyond which `softened` grows by the logarithm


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


def softened(scaled: np.ndarray) -> np.ndarray:
    """Draw outliers in, so that they decide no distance and take up no random splits."""
    return _SOFT_LIMIT * np.arcsinh(scaled / _SOFT_LIMIT)

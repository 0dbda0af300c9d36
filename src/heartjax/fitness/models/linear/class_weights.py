"""What `class_weight` makes of each class, in each fold."""

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from heartjax.fitness.sample import Sample


def class_counts(sample: Sample) -> np.ndarray:
    """Count each fold's training rows, as `(folds, classes)`."""
    trained = (sample.targets[train] for train, _ in sample.folds)
    return np.array([np.bincount(own, minlength=sample.n_classes) for own in trained])


def fold_class_weights(class_weight: str | dict | None, sample: Sample) -> np.ndarray | None:
    """Return `(folds, classes)`, or None unless scikit-learn finds positive weights in each fold.

    A class that a fold lacks keeps the weight 1.
    """
    if class_weight is None:
        return np.ones((len(sample.folds), sample.n_classes))
    labels = sample.target.classes
    # Under leave-one-out, thousands of folds share a few counts.
    distinct, places = np.unique(class_counts(sample), axis=0, return_inverse=True)
    weights = np.ones(distinct.shape)
    for own, counts in zip(weights, distinct, strict=True):
        try:
            own[counts > 0] = compute_class_weight(
                class_weight, classes=labels[counts > 0], y=np.repeat(labels, counts)
            )
        except ValueError:
            return None
    return weights[places.ravel()] if np.all(np.isfinite(weights) & (weights > 0)) else None

"""What Ay, Ekinci and Garip (2023) report, and the toolbox settings that we infer they used."""

import jax.numpy as jnp

from heartjax.optimizers.base import Proposed, State
from heartjax.optimizers.cuckoo import CuckooSearch, nest_gaps
from heartjax.optimizers.draws import Draws
from heartjax.optimizers.registry import optimizer

ONE_HOT = ["cp", "slope", "thal"]
POPULATIONS = (10, 30, 60, 100)
ALL_FEATURES = "all features"

BEST_FITNESS = {
    "cleveland": {"cs": 0.0190, "fpa": 0.0038, "woa": 0.0362, "hho": 0.0362},
    "heart_failure": {"cs": 0.0245, "fpa": 0.0114, "woa": 0.1573, "hho": 0.0236},
}
SIZES = {
    "cleveland": {
        "cs": (8, 9, 8, 9),
        "fpa": (6, 7, 8, 9),
        "woa": (4, 5, 5, 8),
        "hho": (15, 5, 6, 8),
    },
    "heart_failure": {
        "cs": (4, 7, 3, 3),
        "fpa": (5, 4, 5, 5),
        "woa": (2, 4, 3, 2),
        "hho": (2, 1, 2, 5),
    },
}
# KNN's scores with all features, and with the best subset.
KNN_SCORES = {
    "cleveland": {"f1": (0.8800, 0.9972), "auc": (0.85, 0.98)},
    "heart_failure": {"f1": (0.6000, 0.9745), "auc": (0.55, 0.98)},
}
BEST_RUN = {"cleveland": "fpa 60", "heart_failure": "hho 10"}
BEST_SUBSET = {
    "cleveland": "age; fbs; exang; oldpeak; ca; cp_1; thal_2; slope_0",
    "heart_failure": "age; time",
}

STATED = (
    "The paper states: min-max scaling; cp, slope and thal one-hot encoded, for 20 features; an "
    "80/20 holdout; populations of 10, 30, 60 and 100, with 1,000 iterations and 20 repeats; and "
    "five classifiers, with k = 3 for KNN. It gives no fitness function."
)
INFERRED = (
    "We infer the rest from its figures. Most of its fitness values decode as 0.99 x error + "
    "0.01 x selected / total, the KNN holdout fitness of Jingwei Too's toolbox, so we take that "
    "fitness, its 0.5 threshold and its optimizer settings, with macro F1. Its best heart "
    "failure F1 and its fitness both decode as two errors in 90 rows, which suggests a 70/30 "
    "split (test_size=0.3) and a search that scored on the test rows. No F1 on 61 rows equals "
    "99.72%."
)


class ToolboxCuckoo(CuckooSearch):
    """No normal factor, a coordinate moves with chance `pa`, and each nest draws its own `r`."""

    name = "cs"

    def fly(self, state: State, draws: Draws) -> Proposed:
        x, g = state.population.positions, state.best.positions[None]
        return x + self.step_scale * draws.levy(x.shape, self.beta) * (x - g), ()

    def abandon(self, state: State, draws: Draws) -> Proposed:
        x = state.population.positions
        gaps = nest_gaps(x, draws)
        steps = draws.uniform((len(x), 1)) * gaps
        return x + jnp.where(draws.uniform(x.shape) < self.pa, steps, 0.0), ()


OPTIMIZERS = [
    ToolboxCuckoo(),
    optimizer("fpa", p_global=0.8),
    optimizer("woa", l_stretch=0),
    optimizer("hho", levy_scale=0.01, best_dive=1),
]

"""Random search: the baseline that every optimizer should beat."""

from heartjax.optimizers.base import Optimizer, Proposed, State
from heartjax.optimizers.draws import Draws


class RandomSearch(Optimizer):
    """Draw every bit afresh, with even odds, in each generation; or any point of a box."""

    name = "random"
    least_population = 1
    on_bits = True

    def propose(self, state: State, draws: Draws) -> Proposed:
        return self.start(state.space, state.population.positions.shape, draws), ()

"""The optimizers by name."""

from heartjax.errors import InputError, look_up, unknown
from heartjax.optimizers.base import Optimizer
from heartjax.optimizers.cuckoo import CuckooSearch
from heartjax.optimizers.differential import DifferentialEvolution
from heartjax.optimizers.distribution import DistributionSearch
from heartjax.optimizers.equilibrium import Equilibrium
from heartjax.optimizers.floating import FloatingSelection
from heartjax.optimizers.flower import FlowerPollination
from heartjax.optimizers.genetic import Genetic
from heartjax.optimizers.hawks import HarrisHawks
from heartjax.optimizers.lshade import LShade
from heartjax.optimizers.moth import MothFlame
from heartjax.optimizers.nsga2 import Nsga2
from heartjax.optimizers.random_search import RandomSearch
from heartjax.optimizers.salps import SalpSwarm
from heartjax.optimizers.sine_cosine import SineCosine
from heartjax.optimizers.slime import SlimeMould
from heartjax.optimizers.swarm import ParticleSwarm
from heartjax.optimizers.whale import Whale
from heartjax.optimizers.wolves import GreyWolf

OPTIMIZERS: dict[str, type[Optimizer]] = {
    kind.name: kind
    for kind in (
        CuckooSearch,
        FlowerPollination,
        Whale,
        HarrisHawks,
        MothFlame,
        Genetic,
        ParticleSwarm,
        GreyWolf,
        DifferentialEvolution,
        SalpSwarm,
        SineCosine,
        SlimeMould,
        Equilibrium,
        LShade,
        Nsga2,
        FloatingSelection,
        RandomSearch,
        DistributionSearch,
    )
}


def optimizer(kind: str | Optimizer | type[Optimizer], /, **settings: float) -> Optimizer:
    """Return an optimizer, given its name, its class or an instance, with some settings changed.

    Example:
        `optimizer("hho", levy_scale=0.01)`
    """
    if isinstance(kind, str):
        kind = look_up("optimizer", kind.lower(), OPTIMIZERS)
    if isinstance(kind, type) and issubclass(kind, Optimizer):
        kind = kind()
    if not isinstance(kind, Optimizer):
        raise InputError(
            f"optimizer must be one of {', '.join(OPTIMIZERS)} or a heartjax.Optimizer, "
            f"not {kind!r}."
        )
    for name in settings:
        if name not in kind.settings():
            raise unknown(f"setting of {kind.name}:", name, kind.settings())
    return kind.replace(**kind.replace(**settings).settings())

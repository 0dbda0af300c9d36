"""Ask an optimizer for candidates, and turn its positions into allowed masks."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.engine.program import Inputs, Program
from heartjax.optimizers.base import Phase, State
from heartjax.optimizers.draws import Draws
from heartjax.optimizers.fresh import with_fresh_draws
from heartjax.optimizers.transfer import keep_at_most


class Proposals(NamedTuple):
    """One repeat's candidates, before they are scored."""

    positions: jax.Array
    masks: jax.Array
    broken: jax.Array  # bool (candidates,): whether it was proposed with a NaN


def first_proposals(program: Program, inputs: Inputs, key: jax.Array) -> Proposals:
    def start() -> Proposals:
        draws, shape = Draws(key), (program.population, program.width)
        positions = inputs.optimizer.start(inputs.space, shape, draws)
        return _encode(program, inputs, positions, None, draws, jnp.float32(0))

    positions, masks, broken = with_fresh_draws(start)()
    if program.continuous:
        return Proposals(positions, masks, broken)
    # A repeat must have a subset to return, even if it never draws another.
    forced = jnp.zeros_like(masks).at[0, 0].set(~masks.any())
    return Proposals(jnp.where(forced, inputs.space.high, positions), masks | forced, broken)


def next_proposals(
    program: Program, inputs: Inputs, state: State, key: jax.Array, generation: jax.Array
) -> tuple[Any, Proposals]:
    """Return the optimizer's next memory, and the candidates of `program.phase`."""

    def propose() -> tuple[Any, Proposals]:
        phase = inputs.optimizer.phases()[program.phase]
        draws = Draws(key, generation, program.phase, fused=program.layout.gpu)
        positions, memory = phase.propose(state, draws)
        origins = _origins(phase, state._replace(memory=memory), len(positions))
        return memory, _encode(program, inputs, positions, origins, draws, state.progress)

    return with_fresh_draws(propose)()


def _origins(phase: Phase, state: State, count: int) -> jax.Array:
    """Where the candidates moved from."""
    individuals = state.population.positions
    if phase.origins is None and count % len(individuals) == 0:
        return jnp.tile(individuals, (count // len(individuals), 1))
    origins = state.best.positions if phase.origins is None else phase.origins(state)
    return jnp.broadcast_to(origins, (count, individuals.shape[1]))


def _encode(
    program: Program,
    inputs: Inputs,
    proposed: jax.Array,
    origins: jax.Array | None,
    draws: Draws,
    progress: jax.Array,
) -> Proposals:
    proposed = jnp.asarray(proposed, jnp.float32)
    if program.transfer is None:
        # Without the barrier, XLA would repeat the optimizer's arithmetic for each reader.
        positions = lax.optimization_barrier(jnp.clip(proposed, *inputs.space[:2]))
        broken = jnp.isnan(positions.sum(axis=1))  # a CPU adds far faster than it takes `any`
        return Proposals(positions, jnp.zeros((len(positions), 0), bool), broken)
    broken = jnp.isnan(proposed).any(axis=1)
    positions, masks = program.transfer(proposed, origins, draws, progress)
    if program.limited:
        low, high, _ = program.transfer.space
        shares = (positions - low) / (high - low)
        masks = keep_at_most(masks, shares, inputs.most_features, draws, program.layout.gpu)
    if program.transfer.keeps_bits or inputs.optimizer.on_bits:
        positions = masks.astype(jnp.float32)
    return Proposals(positions, masks, broken)

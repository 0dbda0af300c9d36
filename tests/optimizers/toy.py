"""Runs an optimizer through the engine's generations, to recover a planted mask."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from optimizers.scripted import quickly_compiled

import heartjax as hj
from heartjax.engine.generation import advance, begin, over_repeats
from heartjax.engine.program import Inputs, Program
from heartjax.engine.rehearsal import rehearse
from heartjax.layout import current_layout
from heartjax.optimizers.draws import repeat_keys
from heartjax.optimizers.transfer import TRANSFERS

REPEATS = 8


class History(NamedTuple):
    first: Any  # the runs before the first generation
    last: Any
    curves: Any  # (steps, repeats)
    masks: Any  # (steps, repeats, candidates, features)


def errors(masks, planted):
    return (masks != planted).sum(-1)


def by_hand(name, transfer, population, width, steps, most=None):
    """The program and the inputs of a search with no problem."""
    optimizer = hj.optimizer(name)
    batches = rehearse(optimizer, population, width, None)
    program = Program(transfer, population, width, batches, bool(most), current_layout())
    counts = np.int32([batches.first + steps * batches.generation, steps + 1, most or width])
    return program, Inputs(optimizer, *counts, transfer.space, None)


def recover(name, transfer, planted, population, steps, seed=0):
    family = tuple(each for each in TRANSFERS if each[0] == transfer[0])
    program = _program(name, family, population, steps)
    history = program(family.index(transfer), planted, repeat_keys(seed, REPEATS))
    return jax.tree.map(np.asarray, history)


@functools.cache
def _program(name, family, population, steps):
    """The curves of one family share a program, since compiling takes most of the time."""

    def run(member, planted, keys):
        transfer = TRANSFERS[family[0]]
        if len(family) > 1:
            curves = [TRANSFERS[each].curve for each in family]
            transfer = dataclasses.replace(transfer, curve=lambda z: lax.switch(member, curves, z))
        program, inputs = by_hand(name, transfer, population, len(planted), steps)

        def score(masks, _):
            return errors(masks, planted[None, None]).astype(jnp.float32)

        def generation(before, _):
            after, batches = advance(program, inputs, before, score, over_repeats)
            masks = jnp.concatenate([batch.masks for batch in batches], axis=1)
            assert jax.tree.map(jax.typeof, after) == jax.tree.map(jax.typeof, before)
            return after, (after.state.best.fitness, masks)

        first, _ = begin(program, inputs, keys, score, over_repeats)
        last, records = lax.scan(generation, first, length=steps)
        return History(first, last, *records)

    return quickly_compiled(run)

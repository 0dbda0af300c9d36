"""The one driver: it runs any optimizer's generations over a block of repeats."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from heartjax import devices, threads
from heartjax.engine.chunk import Trace
from heartjax.engine.front import FrontBuilder, Seen
from heartjax.engine.gathering import membership
from heartjax.engine.pacing import is_past
from heartjax.engine.program import Inputs, Program
from heartjax.engine.spec import Budget
from heartjax.engine.steppers import Block, DeviceStepper, HostStepper
from heartjax.errors import InputError
from heartjax.hints import Progress


class Found(NamedTuple):
    """What some repeats found. One that stopped before the others repeats its last record."""

    bests: np.ndarray  # (repeats, width): masks over the free features, or a function's points
    curves: np.ndarray  # (repeats, iterations)
    diversity: np.ndarray  # (repeats, iterations)
    iterations: np.ndarray  # (repeats,): how many each ran
    spent: np.ndarray  # (repeats,)
    seen: Seen  # each repeat's best subset of each size, in the order of the repeats

    @classmethod
    def joined(cls, blocks: Sequence["Found"]) -> "Found":
        """Put blocks of one size end to end."""
        columns = np.arange(max(each.curves.shape[1] for each in blocks))
        padded = [
            each._replace(
                curves=each.curves.take(columns, axis=1, mode="clip"),
                diversity=each.diversity.take(columns, axis=1, mode="clip"),
                seen=each.seen._replace(owners=each.seen.owners + place * len(each.spent)),
            )
            for place, each in enumerate(blocks)
        ]
        return jax.tree.map(lambda *leaves: np.concatenate(leaves), *padded)

    def part(self, start: int, count: int) -> "Found":
        rows = slice(start, start + count)
        cells = rows, slice(self.iterations[rows].max())
        entries = slice(*np.searchsorted(self.seen.owners, [start, start + count]))
        owners, words, fitness = (each[entries] for each in self.seen)
        return Found(
            self.bests[rows],
            self.curves[cells],
            self.diversity[cells],
            self.iterations[rows],
            self.spent[rows],
            Seen(owners - start, words, fitness),
        )


class Limits(NamedTuple):
    budget: Budget
    chunk: int  # the most generations between two looks at the clock
    deadline: float  # on `time.monotonic`
    report: Progress


def drive(program: Program, inputs: Inputs, block: Block, limits: Limits) -> Found:
    """Run a block until its budget, its patience or its time is spent."""
    # Each device needs an equal share, so the last repeat is copied to fill up.
    count = len(block.keys)
    filled = np.minimum(np.arange(count + -count % jax.local_device_count()), count - 1)
    block = block._replace(owners=block.owners[filled], keys=block.keys[filled])
    shared = devices.replicate(inputs)
    if block.objective is not None:
        return _run(program, inputs, DeviceStepper(program, shared, block), count, limits)
    with membership() as gathering:
        stepper = HostStepper(program, shared, block, limits.deadline, gathering)
        return _run(program, inputs, stepper, count, limits)


def _run(
    program: Program,
    inputs: Inputs,
    stepper: DeviceStepper | HostStepper,
    count: int,
    limits: Limits,
) -> Found:
    """Keep what the first `count` repeats find."""
    budget = limits.budget
    runs, seen = stepper.begin()
    fronts = FrontBuilder(program.features, len(runs.key))
    traces: list[Trace] = []
    fronts.add(seen)
    while not traces or (np.asarray(runs.running).any() and not is_past(limits.deadline)):
        threads.stop_if_abandoned()
        runs, (trace, seen) = stepper.step(runs, limits.chunk)
        fronts.add(seen)
        traces.append(trace)
        if np.asarray(runs.broken).any():
            raise _proposed_nan(inputs, np.asarray(runs.generations)[np.asarray(runs.broken)].min())
        limits.report(float(trace.spent.max(initial=0)) / budget.total)
    limits.report(1.0)
    stepper.finish()
    trace = Trace(*(np.concatenate(each, axis=1)[:count] for each in zip(*traces, strict=True)))
    spent = np.asarray(runs.spent)[:count].astype(np.int64)
    iterations = -((budget.batches.first - spent) // budget.batches.generation)
    if budget.batches.varying:
        trace = _by_iteration(trace, budget.spent(np.arange(1, iterations.max() + 1)))
    bests = np.asarray(program.scored(runs.state.best.positions, runs.state.best.masks))[:count]
    seen = fronts.leaders()
    seen = Seen(*(each[seen.owners < count] for each in seen))
    return Found(
        bests, np.asarray(trace.bests), np.asarray(trace.diversity), iterations, spent, seen
    )


def _by_iteration(trace: Trace, spent: np.ndarray) -> Trace:
    """Where generations vary in size, keep the last one that fits in each whole one's budget."""
    places = np.array([np.searchsorted(own, spent, side="right") - 1 for own in trace.spent])
    return Trace(*(np.take_along_axis(np.asarray(each), places, axis=1) for each in trace))


def _proposed_nan(inputs: Inputs, generation: int) -> InputError:
    when = f"in generation {generation:,}" if generation else "at the start"
    return InputError(
        f"{inputs.optimizer.name} proposed NaN {when}. Look for 0 / 0, a root or logarithm of a "
        "negative number, and arithmetic on fitness, which is infinite for an empty subset. Guard "
        "it with jnp.where or jnp.nan_to_num."
    )

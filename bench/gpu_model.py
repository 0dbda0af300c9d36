"""Compile every kernel and a whole search for an H100 and a T4, with neither at hand."""

import functools
import importlib.metadata
import re
import sys
from unittest import mock

import jax
import numpy as np

import heartjax as hj
from bench.common import Skipped, log, machine, markdown
from bench.gpu_cases import CASES, SEARCH, SONAR, Case
from bench.gpu_cost import H100, T4, cost
from heartjax.engine.chunk import Carried, run_chunk, score_first
from heartjax.engine.generation import begin, over_repeats
from heartjax.engine.objectives import KernelObjective
from heartjax.engine.planner import MOST_CHUNK
from heartjax.engine.program import program_inputs
from heartjax.engine.spec import SearchSpec
from heartjax.fitness.models.linear import solver
from heartjax.fitness.models.svm import solver as svm_solver
from heartjax.layout import Layout
from heartjax.optimizers.draws import repeat_keys
from heartjax.settings import SearchSettings

_USABLE = 0.75  # the share of a GPU's memory that JAX allows itself
_HOST_SECONDS = 1e-3  # allowed for the host's work between two chunks
_SMALL_GPU = Layout(gpu=True, memory=2**31)
_SET_UP = """It needs XLA's GPU compiler, which is about 6 GB:
  python3 -m venv .venv-gpu-model && .venv-gpu-model/bin/pip install -r bench/gpu-model.txt
  .venv-gpu-model/bin/python -m bench gpu-model"""


def gpu_model():
    if not any(importlib.metadata.distributions(name="jax-cuda12-pjrt")):
        raise Skipped(_SET_UP)
    rows, kernels = [], {}
    for case in CASES:
        steps = _solver_steps(case)
        costs = kernels[case.name, case.batch] = [_kernel(case, gpu, steps) for gpu in (H100, T4)]
        name = case.name + (f", {steps} step{'s' * (steps > 1)}" if steps else "")
        rows.append(_row(name, case.batch, costs, [case.batch / each.seconds for each in costs]))

    shares = []
    selector = {"optimizer": "auto", "population": 30, "repeats": 8}
    cuckoos = {"optimizer": "cs", "population": 30, "repeats": 8}
    for name, case, search, folds in (
        ("FPA on sonar, population 100, 20 repeats", SONAR, SEARCH, 1),
        ("`auto` on 20 outer folds of sonar", SONAR, selector, 20),
        ("`auto` on madelon", Case("", "madelon", "knn", 240, 12), selector, 1),
        ("CS, of two phases, on madelon", Case("", "madelon", "knn", 240, 12), cuckoos, 1),
    ):
        batch = search["population"] * search["repeats"] * folds
        costs = [_search(case, search, folds, gpu) for gpu in (H100, T4)]
        batches = MOST_CHUNK * len(hj.optimizer(search["optimizer"]).phases())
        rates = [batches * batch / (each.seconds + _HOST_SECONDS) for each in costs]
        rows.append(_row(f"A whole search: {name}", batch, costs, rates, batches))
        if search is SEARCH:
            alone = kernels[SONAR.name, SONAR.batch]
            shares = [r * c.seconds / SONAR.batch for r, c in zip(rates, alone, strict=True)]
    return (
        f"{markdown(rows)}\n\nFPA's whole search runs at {shares[0]:.0%} of its kernel's modelled "
        f"rate on the H100, and {shares[1]:.0%} on the T4.\nCompiled on {machine()}"
    )


def _row(name, batch, costs, rates, batches=1):
    h100, t4 = costs
    print(h100.profile(), file=sys.stderr)
    return log(
        {
            "Work": name,
            "Batch": f"{batch:,}",
            "Launches": f"{h100.launches / batches:,.0f}",
            "H100, modelled": _rate(rates[0]),
            "T4, modelled": _rate(rates[1]),
            "T4 memory": f"{t4.bytes / 2**20:,.0f} MB",
            "T4 compilation": f"{t4.compile_seconds:.1f} s",
        }
    )


def _rate(subsets):
    return f"{subsets / 1e6:.3g}M" if subsets >= 1e6 else f"{subsets / 1e3:.3g}k"


def _problem(case, layout):
    with mock.patch("heartjax.fitness.problem.current_layout", lambda: layout):
        return case.problem()


def _layout(gpu):
    return Layout(gpu=True, memory=int(_USABLE * gpu.gib * 2**30))


def _kernel(case, gpu, steps):
    problem = _problem(case, _layout(gpu))
    masks = case.masks(problem)
    trips = _trips(problem, masks, steps)
    return cost(
        lambda fitness, masks: fitness(masks), problem.jax_fitness, masks, gpu=gpu, trips=trips
    )


def _search(case, search, folds, gpu):
    """One chunk, in which no subset is known and so none is skipped."""
    problem = _problem(case, _layout(gpu))
    spec = SearchSpec.of(search["optimizer"], SearchSettings.among(search))
    program, inputs = program_inputs(problem, spec)
    each = spec.repeats * spec.population
    objective = KernelObjective.of([problem] * folds, folds * each)
    owners = np.arange(folds, dtype=np.int32).repeat(spec.repeats)

    def start(objective, keys):
        kept = []

        def score(choices, _):
            fitness, *kept[:] = score_first(program.features, objective, (choices, owners))
            return fitness

        return Carried(begin(program, inputs, keys, score, over_repeats)[0], *kept)

    carried = jax.eval_shape(start, objective, repeat_keys(0, len(owners)))
    trips = _trips(problem, case.masks(problem, each), 0, folds, objective.skips)
    arguments = (
        (inputs, objective, np.int32(MOST_CHUNK)),
        (carried, owners, np.arange(len(owners), dtype=np.int32)),
    )
    return cost(functools.partial(run_chunk, program), *arguments, gpu=gpu, trips=trips)


def _trips(problem, masks, steps, folds=1, skipping=False):
    """The length of each loop that depends on data, by the name of its scope."""
    lengths = {"generations": MOST_CHUNK, "solver_steps": steps}
    sizes, smallest = problem.columns(masks).sum(axis=1), 0
    for route in problem.jax_fitness.tiles.routes:
        tile, largest = route.fitted(folds, len(masks), skipping), route.width or np.inf
        groups = -(-np.count_nonzero((smallest < sizes) & (sizes <= largest)) // tile.size)
        lengths[f"tiles_{route.width or 'masks'}"], smallest = (
            -(-folds * groups // tile.groups),
            largest,
        )
    return lambda label: lengths[re.findall("|".join(lengths), label)[-1]]


def _solver_steps(case):
    """Fit some of the case's masks here, and return the most steps that any fit took."""
    if case.model not in ("logistic", "ridge", "svm"):
        return 0
    module = svm_solver if case.model == "svm" else solver
    steps, goes_on = [], module.goes_on

    def noted(now, *others):
        # For an SVM, a step of the model is a whole trip of its loop.
        taken = now[0] // svm_solver.GPU_STEPS if case.model == "svm" else now.steps
        jax.debug.callback(steps.append, taken)
        return goes_on(now, *others)

    problem = _problem(case, _SMALL_GPU)
    with mock.patch.object(module, "goes_on", noted):
        problem.jax_fitness(case.masks(problem, min(case.batch, 2048))).block_until_ready()
    jax.effects_barrier()
    jax.clear_caches()  # of the programs with the callback
    return int(max(steps))

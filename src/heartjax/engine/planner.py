"""Decide how to run a search: exactly, on the subset table, or by scoring directly.

Decisions rest on shapes and on the kind of device, so that they repeat. scikit-learn's estimators
differ too much for a guess, so for them fits are counted, and one is timed only to meet a limit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from heartjax import settings, threads
from heartjax.engine.pacing import ENUMERATION_SHARE, PIECE_SECONDS
from heartjax.engine.spec import OptimizerLike, SearchSpec
from heartjax.errors import InputError, unknown
from heartjax.fitness.device_scorer import DeviceScorer
from heartjax.fitness.function import Function
from heartjax.fitness.problem import Problem, as_problem
from heartjax.hints import Progress
from heartjax.layout import current_layout
from heartjax.optimizers.base import Optimizer
from heartjax.optimizers.distribution import DistributionSearch
from heartjax.optimizers.random_search import RandomSearch
from heartjax.optimizers.registry import OPTIMIZERS
from heartjax.settings import SearchSettings

MOST_TABLE_BITS = 26  # 256 MB
MOST_SUBSETS = 2**MOST_TABLE_BITS
MOST_CHUNK = 50  # generations between two looks at the clock and the progress bar
_CHUNK_SECONDS = 1.0
_AFFORDABLE_SECONDS = 5.0  # `auto` enumerates what takes less than this
_REGRET_SECONDS = 1.0  # a fair price for a table's regret and hit rate
_MOST_SECONDS = 6 * 3600
_UNTIMED_FITS = 2**10  # so few are never refused
_NEGLIGIBLE_SECONDS, _NEGLIGIBLE_FITS = 0.5, 100  # on a kernel, and with scikit-learn
_MOST_NEGLIGIBLE, _MOST_UNTIMED_PIECE = 2**12, 2**14  # subsets, since a guess may be wrong
_NEW_SHARE = 0.3  # roughly how many of a search's subsets have not been scored before
_STEP_SECONDS = 1e-6  # the cost of one direct evaluation, apart from the fit
_LEAST_UNION_BITS, _LEAST_UNION_SECONDS = 10, 0.5  # less cannot repay another compilation

Method = Literal["exact", "table", "direct"]
_DOES: dict[Method, str] = {
    "exact": "Score every subset",
    "table": "Search on the subset table",
    "direct": "Search by scoring subsets directly",
}


@dataclass(frozen=True)
class Plan:
    """How a search will run. Print it for a sentence.

    Attributes:
        method: "exact" scores every allowed subset and runs no optimizer. "table" scores them all
            once, and the optimizer looks them up. "direct" scores what the optimizer proposes.
        on_device: Whether whole generations run inside one program. Otherwise the host steps them.
        reason: Why that method.
        layout: "cpu" or "gpu": the shapes of the programs.
        continuous: Whether it searches a `Function`.
    """

    method: Method
    on_device: bool
    reason: str
    layout: str
    continuous: bool = False

    def __str__(self) -> str:
        steps = "Generations run on the device" if self.on_device else "The host steps generations"
        how = "Programs are" if self.method == "exact" else f"{steps},"
        does = "Search a function" if self.continuous else _DOES[self.method]
        return f"{does}: {self.reason}. {how} in the {self.layout.upper()} layout."


def plan(
    problem: Problem | Function,
    optimizer: OptimizerLike = settings.OPTIMIZER,
    *budget: Any,
    table: bool | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Plan:
    """Tell how `search` would run with the same arguments, without running it."""
    for name in options.keys() - vars(SearchSettings()).keys():
        raise unknown("setting", name, vars(SearchSettings()))
    spec = SearchSpec.of(default_optimizer(problem, optimizer), SearchSettings(*budget, **options))
    with threads.limited_cores(n_jobs):
        return planner_for(problem).plans([spec], table)[0]


def default_optimizer(problem: Problem | Function, optimizer: OptimizerLike) -> OptimizerLike:
    """Resolve "auto" for a function, since the default search moves bits."""
    on_function = isinstance(problem, Function) and optimizer == settings.OPTIMIZER
    return settings.CONTINUOUS_OPTIMIZER if on_function else optimizer


def planner_for(problem: Problem | Function) -> "Planner | FunctionPlanner":
    return FunctionPlanner(problem) if isinstance(problem, Function) else Planner(problem)


class FunctionPlanner:
    """A function is always searched directly. This refuses the settings that are for subsets."""

    def __init__(self, function: Function):
        self._function = function

    def plans(
        self, specs: Sequence[SearchSpec], table: bool | None, afresh: bool = False
    ) -> list[Plan]:
        name = self._function.name
        if table:
            raise InputError(f"{name} is continuous, and has no subset table. Leave table unset.")
        for spec in specs:
            if _needs_bits(type(spec.optimizer)):
                others = ", ".join(key for key, kind in OPTIMIZERS.items() if not _needs_bits(kind))
                raise InputError(
                    f"{spec.optimizer.name} moves bits, and {name} is continuous. Use {others}."
                )
            if spec.transfer != SearchSettings.transfer:
                raise InputError(f"{name} is continuous, so it takes no transfer function.")
            spec.budget(self._function.dimensions)
        on_device = self._function.on_device
        reason = f"JAX {'can' if on_device else 'cannot'} trace {name}"
        return [Plan("direct", on_device, reason, current_layout().name, True)] * len(specs)

    def chunk(self, plan: Plan, subsets: int) -> int:
        return MOST_CHUNK


def _needs_bits(kind: type[Optimizer]) -> bool:
    return kind.on_bits and kind is not RandomSearch  # which draws from any box


class Planner:
    """Holds every estimate of cost for one problem, and every decision that rests on one."""

    def __init__(self, problem: Problem):
        self._constraints, self._evaluator = as_problem(problem).constraints, problem.evaluator
        self._width, self._on_kernel = len(self._constraints.free), problem.on_kernel
        # Python refuses to print the whole number for a very wide table.
        self._count = min(self._constraints.count(above=MOST_SUBSETS), MOST_SUBSETS + 1)

    def plans(
        self, specs: Sequence[SearchSpec], table: bool | None, afresh: bool = False, splits: int = 1
    ) -> list[Plan]:
        """Plan searches that can share one table.

        `table` forces it, or forbids it along with any other way to score every subset. `afresh`
        decides as if none had been built yet. `splits` problems like this one will each need their
        own, and share the price of a regret.
        """
        if table not in (None, True, False):
            raise InputError(f"table must be true, false or unset, not {table!r}.")
        if table and self._width > MOST_TABLE_BITS:
            raise InputError(
                f"A subset table holds at most {MOST_TABLE_BITS} features, and there are "
                f"{self._width:,}. Leave table unset."
            )
        submitted = sum(spec.budget(self._width).total * spec.repeats for spec in specs)
        may_enumerate = table is None or table
        if table is not None:
            reason = f"table is {str(bool(table)).lower()}"
        elif self._evaluator.table is not None and not afresh:
            table, reason = True, "it is built already"
        else:
            table = self._table_pays(specs, submitted, splits)
            reason = f"a table of {self._size()} subsets {'pays' if table else 'does not pay'}"
        layout = self._evaluator.layout.name
        exact = Plan("exact", False, f"their number is only {self._count:,}", layout)
        on_device = bool(table) or self._evaluator.in_program is not None
        searched = Plan("table" if table else "direct", on_device, reason, layout)
        if not self._width:  # an optimizer would have nothing to choose
            return [exact] * len(specs)
        return [exact if may_enumerate and self._solves(spec) else searched for spec in specs]

    def chunk(self, plan: Plan, subsets: int) -> int:
        """How many generations of that many subsets to run before the host looks up."""
        seconds = self._seconds(subsets) if plan.method == "direct" and plan.on_device else 0
        return max(1, int(_CHUNK_SECONDS / max(seconds, _CHUNK_SECONDS / MOST_CHUNK)))

    @property
    def least_piece(self) -> int:
        """How many subsets to score, at least, between two looks at the clock."""
        guess = self._subsets_in(PIECE_SECONDS, _MOST_UNTIMED_PIECE) if self._on_kernel else 0
        return max(threads.cores(), guess)

    @property
    def negligible_subsets(self) -> int:
        """So many more subsets make no search much slower, however short it was."""
        if not self._on_kernel:
            return _NEGLIGIBLE_FITS
        return self._subsets_in(_NEGLIGIBLE_SECONDS, _MOST_NEGLIGIBLE)

    @property
    def enumerates_by_table(self) -> bool:
        """A table is wasted where `max_features` rules nearly all of it out."""
        return self._width <= MOST_TABLE_BITS and 2**self._width <= max(2**16, 16 * self._count)

    @property
    def builds_by_unions(self) -> bool:
        return self._union_seconds() < math.inf

    def check_exhaustive(self) -> None:
        """Raise if there are too many subsets to score them all."""
        if self._count <= _UNTIMED_FITS or (seconds := self._exact_seconds()) <= _MOST_SECONDS:
            return
        hours = f", about {seconds / 3600:.0f} hours' work" if math.isfinite(seconds) else ""
        raise InputError(
            f"{self._width:,} features give {self._size()} subsets{hours}: too many to enumerate. "
            "Use search with optimizer='auto', or narrow the space with max_features or never."
        )

    def _table_pays(self, specs: Sequence[SearchSpec], submitted: int, splits: int) -> bool:
        """Whether building the table costs less than scoring directly for all of `specs`."""
        limit = ENUMERATION_SHARE * min(spec.most_seconds for spec in specs)
        if self._width > MOST_TABLE_BITS or (limit < math.inf and self._table_seconds() > limit):
            return False
        fitted = min(_NEW_SHARE * submitted, 2**self._width)
        if not self._on_kernel:
            return self._count <= fitted
        direct = self._seconds(fitted) + submitted * _STEP_SECONDS / self._evaluator.layout.speed
        return self._table_seconds() <= direct + _REGRET_SECONDS / splits

    def _solves(self, spec: SearchSpec) -> bool:
        if not isinstance(spec.optimizer, DistributionSearch) or self._count > MOST_SUBSETS:
            return False
        if (
            spec.time_limit is not None
            and self._exact_seconds() > ENUMERATION_SHARE * spec.time_limit
        ):
            return False
        per_repeat = spec.budget(self._width).total
        if self._count <= per_repeat or spec.evaluations is not None:
            return self._count <= per_repeat
        if self._on_kernel:
            return self._exact_seconds() <= _AFFORDABLE_SECONDS
        return self._count <= _NEW_SHARE * per_repeat * spec.repeats

    def _seconds(self, subsets: float) -> float:
        speed = self._evaluator.layout.speed if self._on_kernel else threads.cores()
        return subsets * self._evaluator.scorer.seconds / speed

    def _subsets_in(self, seconds: float, most: int) -> int:
        return round(seconds / max(self._seconds(1), seconds / most))

    def _union_seconds(self) -> float:
        """Infinite, unless the kernel has that shortcut and it pays."""
        scorer = self._evaluator.scorer
        if not isinstance(scorer, DeviceScorer) or not scorer.unions:
            return math.inf
        seconds, direct = 2**self._width * scorer.unions.seconds, self._seconds(self._count)
        pays = self._width >= _LEAST_UNION_BITS and direct > max(seconds, _LEAST_UNION_SECONDS)
        return seconds if pays else math.inf

    def _table_seconds(self) -> float:
        return min(self._seconds(self._count), self._union_seconds())

    def _exact_seconds(self) -> float:
        if self._count > MOST_SUBSETS:
            return math.inf
        return self._table_seconds() if self.enumerates_by_table else self._seconds(self._count)

    def _size(self) -> str:
        width = self._width
        if not self._constraints.limited:
            return f"2^{width} = {2**width:,}" if width <= 64 else f"2^{width}"
        return f"{self._count:,}" if self._count <= MOST_SUBSETS else f"more than {MOST_SUBSETS:,}"

# The public names. This file is also read at run time, so each import must be relative.
# Only a name written as `name as name` is exported to type checkers.

from .data.dataset import Dataset as Dataset
from .data.loading import load as load
from .engine.exhaustive import Optimum as Optimum
from .engine.exhaustive import exhaustive as exhaustive
from .engine.planner import Plan as Plan
from .engine.planner import plan as plan
from .engine.result import SearchResult as SearchResult
from .engine.result import stability as stability
from .engine.search import search as search
from .engine.sweep import Sweep as Sweep
from .engine.sweep import load_sweep as load_sweep
from .engine.sweep import sweep as sweep
from .errors import InputError as InputError
from .evaluation.assessment import Assessment as Assessment
from .evaluation.cross_check import CrossCheck as CrossCheck
from .evaluation.cross_check import cross_check as cross_check
from .evaluation.measures import Measures as Measures
from .evaluation.measures import measures as measures
from .evaluation.nested import assess as assess
from .evaluation.statistics import Comparison as Comparison
from .evaluation.statistics import compare as compare
from .fitness.classic_functions import function as function
from .fitness.function import Function as Function
from .fitness.holdout import Holdout as Holdout
from .fitness.jax_fitness import JaxFitness as JaxFitness
from .fitness.problem import Problem as Problem
from .handover.model_file import load_model as load_model
from .handover.saved import SavedModel as SavedModel
from .optimizers.base import Optimizer as Optimizer
from .optimizers.base import Phase as Phase
from .optimizers.base import Population as Population
from .optimizers.base import State as State
from .optimizers.base import accept_fittest as accept_fittest
from .optimizers.base import accept_greedily as accept_greedily
from .optimizers.draws import Draws as Draws
from .optimizers.registry import optimizer as optimizer
from .optimizers.settings import setting as setting
from .optimizers.transfer import FlipBits as FlipBits
from .optimizers.transfer import SetBits as SetBits
from .prepare.preparation import Preparation as Preparation
from .report import plots as plots
from .report.export import save_figure as save_figure
from .report.export import save_table as save_table
from .report.paper import paper_tables as paper_tables
from .selector import FeatureSelector as FeatureSelector

__version__: str

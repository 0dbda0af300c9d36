"""The objectives on which the rivals are checked, as NumPy functions. It needs no heartjax."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SEEDS, POPULATION = 30, 20
SHIFT = np.tile([30.0, -30.0], 10)
FRONT_GENERATIONS = 15


class Task(NamedTuple):
    fitness: Callable
    low: float
    high: float
    dimensions: int
    generations: int


def shifted_sphere(x):
    return ((x - SHIFT) ** 2).sum()


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum()


def code_of(mask):
    """A subset's place in a table of all subsets."""
    return mask @ (1 << np.arange(mask.shape[-1]))


def width_of(table):
    return len(table).bit_length() - 1


def tasks(table):
    """`table` holds the fitness of every subset."""
    table = np.minimum(table, 100)  # the empty subset's infinity gives mealpy NaN positions
    return {
        "shifted sphere": Task(shifted_sphere, -100, 100, len(SHIFT), 100),
        "Rastrigin": Task(rastrigin, -5.12, 5.12, len(SHIFT), 40),
        "subsets": Task(lambda x: table[code_of(x > 0.5)], 0, 1, width_of(table), 10),
    }

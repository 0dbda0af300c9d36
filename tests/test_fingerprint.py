"""A fingerprint follows all of the user's code, and nothing else."""

import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from heartjax.fingerprint.values import code_fingerprint, fingerprint

IMPORTS = """
import abc, dataclasses, enum, functools, logging, re, threading, typing
import jax, jax.numpy as jnp, numpy as np, pandas as pd
from sklearn import base, metrics, neighbors, tree
"""
# Each defines `it`, whose behaviour depends on the number that replaces NUMBER.
PROGRAMS = {
    "constant": "def it(x): return x * NUMBER",
    "default": "def it(x, k=NUMBER): return x * k",
    "keyword default": "def it(x, *, k=NUMBER): return x * k",
    "keyword of a call": "def it(x): return print(aNUMBER=x)",
    "closure": "it = (lambda k: lambda x: x * k)(NUMBER)",
    "partial": "it = functools.partial(lambda x, k: x * k, k=NUMBER)",
    "named partial": "it = functools.update_wrapper(functools.partial(max, NUMBER), max)",
    "global": "K = NUMBER\ndef it(x): return [each * K for each in x]",
    "helper": "def f(x): return f(x - 1) if x else NUMBER\ndef it(x): return f(x)",
    "inner class": "def it():\n class A:\n  k = NUMBER\n return A",
    "set": "def it(x): return x in {'a', 'b', 'c', 'dNUMBER'}",
    "long array": "W = np.zeros(5000); W[2500] = NUMBER\ndef it(x): return x @ W",
    "jax array": "W = jnp.array([NUMBER])\ndef it(x): return x @ W",
    "jax key": "KEY = jax.random.key(NUMBER)\ndef it(): return KEY",
    "frame": "T = pd.DataFrame({'a': ['x', 'NUMBER']})\ndef it(): return T",
    "pattern": "P = re.compile('NUMBER')\ndef it(x): return P.match(x)",
    "list that is read": "L = [NUMBER]\ndef it(x):\n L.append(x)\n return L[0]",
    "jit": "f = jax.jit(lambda x: jnp.sum(x) * NUMBER)\ndef it(x): return f(x)",
    "vmap": "it = jax.vmap(lambda x: x, in_axes=NUMBER)",
    "cache": "@functools.cache\ndef it(x): return NUMBER",
    "vectorize": "it = np.vectorize(lambda x: NUMBER)",
    "base class": "class A(abc.ABC):\n def f(self): return NUMBER\nclass it(A): pass",
    "class attribute": "class it:\n __slots__ = ('a',)\n k = NUMBER",
    "property": "class it:\n @property\n def k(self): return NUMBER",
    "static method": "class it:\n @staticmethod\n def k(): return NUMBER",
    "bound method": "class A:\n def f(self): return self.k\na = A(); a.k = NUMBER; it = a.f",
    "dataclass": "@dataclasses.dataclass\nclass A:\n k: int\nit = A(NUMBER)",
    "named tuple": "class A(typing.NamedTuple):\n k: int\nit = A(NUMBER)",
    "enum": "class A(enum.Enum):\n K = NUMBER\ndef it(): return A.K",
    "beside a lock": "S = [threading.Lock(), logging.getLogger('a'), NUMBER]\ndef it(): return S",
    "scorer": "it = metrics.make_scorer(lambda y, p: NUMBER)",
    "estimator": "class A(base.BaseEstimator):\n def fit(self, w): return NUMBER\nit = A()",
    "setting": "it = neighbors.KNeighborsClassifier(weights=lambda d: d**NUMBER)",
    "fitted model": "it = tree.DecisionTreeRegressor(random_state=0).fit([[0], [1]], [0, NUMBER])",
}


def defined(program, number=1):
    """As a notebook's cell would define it, with no file behind it."""
    scope = {"__name__": "__main__"}
    exec(IMPORTS + program.replace("NUMBER", str(number)), scope)
    return scope["it"]


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_a_change_counts_but_a_comment_does_not(program):
    first = fingerprint(defined(program))
    assert fingerprint(defined(program, 2)) != first
    assert fingerprint(defined("\n\n" + program.replace("\n", "\n\n# Why.\n"))) == first


def test_a_new_process_gives_the_same_fingerprints():
    script = "import test_fingerprint as t\n"
    script += "for each in t.PROGRAMS.values(): print(t.fingerprint(t.defined(each)))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=os.path.dirname(__file__), env=environment, text=True
    )
    assert printed.split() == [fingerprint(defined(each)) for each in PROGRAMS.values()]


def test_docstrings_and_line_breaks_do_not_count():
    short = "def it(x):\n if x: pass\n return max(x, 1)"
    long = "def it(x):\n 'Why.'\n if x:\n  pass\n return max(\n  x,\n  1,\n )"
    assert fingerprint(defined(short)) == fingerprint(defined(long))


@pytest.mark.parametrize(
    "program",
    [
        "LOG = []\ndef it(): LOG.append(1)",
        "N = 0\ndef it():\n global N\n N += 1",
        "N = {'calls': 0}\ndef it(): N['calls'] += 1",
        "f = functools.cache(jax.jit(lambda: 1))\ndef it(): f()",
    ],
)
def test_a_log_a_counter_or_a_cache_does_not_count(program):
    function = defined(program)
    before = fingerprint(function)
    function()
    assert fingerprint(function) == before


@pytest.mark.parametrize(
    "program",
    [
        "import own_helpers\ndef it(): return own_helpers.f()",
        "def it():\n from own_helpers import f\n return f()",
    ],
)
def test_of_a_users_module_only_what_is_used_counts(program, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def with_helpers(used, unused):
        (tmp_path / "own_helpers.py").write_text(f"K, J = {used}, {unused}\ndef f(): return K")
        try:
            return fingerprint(defined(program))
        finally:
            del sys.modules["own_helpers"]

    assert with_helpers(1, 1) == with_helpers(1, 2) != with_helpers(2, 1)


def test_settings_that_repr_abbreviates_or_gives_an_address_count_by_value():
    def stack(prior, seed):
        priors = np.zeros(5000)
        priors[2500] = prior
        final = LogisticRegression(random_state=np.random.RandomState(seed))
        return fingerprint(StackingClassifier([("bayes", GaussianNB(priors=priors))], final))

    assert stack(1, 0) == stack(1, 0)
    assert len({stack(1, 0), stack(2, 0), stack(1, 1)}) == 3


def test_a_librarys_code_is_not_the_users():
    assert code_fingerprint([KNeighborsClassifier(), make_scorer(fbeta_score, beta=2)]) is None
    assert code_fingerprint(defined(PROGRAMS["setting"]))

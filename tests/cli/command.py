"""Run the command in this process, and leave JAX, logging and the import path as they were."""

import contextlib
import io
import itertools
import json
import logging
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import jax
import numpy as np
import pandas as pd
from jax.experimental.compilation_cache import compilation_cache

from heartjax.cli.main import main
from heartjax.engine import cell

PROBLEM = ("model=naive_bayes", "cv=2")
SMALL = (*PROBLEM, "population=6", "iterations=4", "repeats=2")
SEARCH = (*SMALL, "optimizer=woa")
SELECT = (*SMALL, "task=select", "assess.folds=2", "assess.repeats=1", "assess.classifiers=false")
NAMES = ("age", "dose", "noise", "site", "outcome")


class Run(NamedTuple):
    status: int
    out: str
    err: str
    folder: Path | None

    def result(self, job=""):
        assert self.status == 0, self.err
        return json.loads((self.folder / job / "result.json").read_bytes())

    def table(self, name):
        return pd.read_csv(self.folder / name)

    def page(self):
        return (self.folder / "report.html").read_text(encoding="utf-8")


def heartjax(*arguments, folder=None):
    if folder is not None:
        arguments = (*arguments, f"hydra.{'sweep' if '-m' in arguments else 'run'}.dir={folder}")
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), _isolated():
        status = main(list(arguments))
    return Run(status, out.getvalue(), err.getvalue(), folder)


def assert_one_message(run, *words):
    assert run.status == 1
    [line] = run.err.splitlines()
    assert line.startswith("Error: ") and "HYDRA_FULL_ERROR" not in line
    assert all(word in line for word in words), line


def patients(rows=60, seed=0, names=NAMES):
    """The first column decides the label, with some noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4)).round(3)
    labels = np.where(X[:, 0] + 0.5 * rng.normal(size=rows) > 0, "ill", "well")
    return pd.DataFrame(dict(zip(names, [*X.T, labels], strict=True)))


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@contextlib.contextmanager
def searches(stop_after=None):
    """Count the repeats that each optimizer runs. After some searches, press Ctrl-C."""
    repeats, calls, search_many = Counter(), itertools.count(), cell.search_many

    def counting(problems, spec, *arguments, **options):
        if stop_after is not None and next(calls) >= stop_after:
            raise KeyboardInterrupt
        repeats[spec.optimizer.name] += len(problems) * spec.repeats
        return search_many(problems, spec, *arguments, **options)

    with mock.patch.object(cell, "search_many", counting):
        yield repeats


@contextlib.contextmanager
def _isolated():
    names = ("jax_compilation_cache_dir", "jax_persistent_cache_min_compile_time_secs")
    options = {name: jax.config.values[name] for name in names}
    root = logging.getLogger()
    loggers = {each: each.disabled for each in _loggers()}
    level, handlers = root.level, root.handlers[:]
    compilation_cache.reset_cache()
    try:
        # Configuring logging would close the streams that pytest captures.
        with mock.patch("logging.shutdown"), mock.patch.object(sys, "path", sys.path[:]):
            yield
    finally:
        for name, value in options.items():
            jax.config.update(name, value)
        compilation_cache.reset_cache()
        root.setLevel(level)
        root.handlers[:] = handlers
        for each in _loggers():
            each.disabled = loggers.get(each, False)


def _loggers():
    known = logging.root.manager.loggerDict.values()
    return [each for each in known if isinstance(each, logging.Logger)]


@contextlib.contextmanager
def offline(cache):
    """Make every download fail, and keep compiled programs under `cache`."""
    with (
        mock.patch("pooch.retrieve", side_effect=ConnectionError("offline")),
        mock.patch("platformdirs.user_cache_path", lambda name, **_: cache / name),
        mock.patch.dict("os.environ", XDG_CACHE_HOME=str(cache)) as environment,
    ):
        for name in ("HEARTJAX_DATA", "HYDRA_FULL_ERROR", "JAX_COMPILATION_CACHE_DIR"):
            environment.pop(name, None)
        yield

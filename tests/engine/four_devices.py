"""Run as a script: saves sweeps to a folder, and prints what changed in the process."""

import json
import logging
import os
import pickle
import sys
from pathlib import Path

import jax
import numpy as np


def global_state():
    root = logging.getLogger()
    return {
        "jax": dict(jax.config.values),
        "environment": {k: v for k, v in os.environ.items() if k.startswith(("JAX", "XLA"))},
        "numpy errors": np.geterr(),
        "numpy printing": np.get_printoptions(),
        "numpy seed": pickle.dumps(np.random.get_state()),
        "logging": (root.level, list(root.handlers), root.manager.disable),
    }


def run_sweep(on_table, folder=None):
    from engine.samples import small_problem

    import heartjax as hj

    options = {"patience": 5, "table": on_table, "folder": folder}
    return hj.sweep(small_problem(), "hho", 6, iterations=60, repeats=5, **options)


if __name__ == "__main__":
    before = global_state()
    for on_table in (True, False):
        run_sweep(on_table, Path(sys.argv[1], str(on_table)))
    after = global_state()
    after["jax"] = {name: after["jax"][name] for name in before["jax"]}
    changed = [name for name in before if before[name] != after[name]]
    print(json.dumps({"devices": jax.local_device_count(), "changed": changed}))

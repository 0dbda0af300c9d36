"""The `heartjax` command: read the arguments, and hand the jobs to Hydra."""

import argparse
import importlib.metadata
import os
import sys
from collections.abc import Sequence

from heartjax.cli.failures import explain

_MANUAL = """\
tasks:
  task=search       compare optimizers, and score their subsets on held-out rows (default)
  task=select       choose columns, and estimate how well they do on new rows
  task=predict      apply the model that task=select saved (model_path) to data.path
  task=exhaustive   certify the best subset, and the best of each size
  task=ay2023       reproduce Ay, Ekinci and Garip (2023)
  task=haseena2022  reproduce Haseena et al. (2022)

common settings (--cfg job lists those that a task takes):
  data=NAME         cleveland, heart_failure, hungarian, switzerland or va
  data.path=FILE    your own table: CSV, TSV, Excel, Parquet or ARFF
  data.target=NAME  its label column; by default the last
  model=NAME        knn, logistic, naive_bayes, knn_regressor, ridge or custom;
                    task=select also has auto, its default
  optimizer=NAME    cs, fpa, woa, hho, mfo, ga, pso, gwo, de, random, auto or custom
  metric=auto  population=30  iterations=100  repeats=20  seed=0
  max_features=N  'always=[a,b]'  'never=[c]'  'together=[[d,e]]'  costs.NAME=5
  time_limit=SECONDS  threshold=0.5
  n_jobs=N          the most cores to use; by default all
  hydra.run.dir=FOLDER  where results go (hydra.sweep.dir with -m); run again to resume

examples:
  heartjax
  heartjax task=select "data.path=my patients.xlsx" data.target=outcome
  heartjax task=predict model_path=outputs/DATE/TIME data.path=new.csv
  heartjax 'optimizer=[cs,mfo]' 'population=[10,30]' iterations=1000
  heartjax -m optimizer=cs,hho population=10,30 data=cleveland,heart_failure
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = _parser().parse_intermixed_args(arguments)
    try:
        from heartjax.cli.launch import launch

        return launch(options)
    except KeyboardInterrupt:
        print("\nInterrupted. Run again on the same output folder to resume.", file=sys.stderr)
        return 130
    except Exception as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        print(f"Error: {explain(error)}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="heartjax",
        usage="heartjax [options] [setting=value ...]",
        description="Wrapper feature selection on JAX, with certified optima and honest scores.",
        epilog=_MANUAL,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("overrides", nargs="*", help=argparse.SUPPRESS)
    add("--version", action="version", version=f"heartjax {importlib.metadata.version('heartjax')}")
    add("-m", "--multirun", action="store_true", help="run a job for each mix of a,b,c values")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the settings and stop")
    add("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    add("--config-dir", "-cd", metavar="FOLDER", help="a folder of your own config files")
    add("--config-name", "-cn", metavar="NAME", help="the main config file in that folder")
    return parser

"""The `heartjax` command: read the arguments, and hand the jobs to Hydra."""

import argparse
import importlib.metadata
import os
import sys
from collections.abc import Sequence

from heartjax.cli.failures import explain

_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
_MANUAL = """\
tasks:
  task=search       compare optimizers, and score their subsets on held-out rows (default)
  task=benchmark    compare optimizers over many tables or functions, for a paper
  task=select       choose columns, and estimate how well they do on new rows
  task=predict      apply the model that task=select saved (model_path) to data.path
  task=exhaustive   certify the best subset, and the best of each size
  task=ay2023       reproduce Ay, Ekinci and Garip (2023)
  task=haseena2022  reproduce Haseena et al. (2022)

common settings (--cfg job lists those that a task takes):
  data=NAME         cleveland, heart_failure, hungarian, switzerland or va
  data.path=FILE    your own table: CSV, TSV, Excel, Parquet or ARFF
  data.target=NAME  its label column; by default the last
  model=NAME        knn, logistic, naive_bayes, svm, knn_regressor, ridge or custom;
                    task=select also has auto, its default
  optimizer=NAME    cs, fpa, woa, hho, mfo, ga, pso, gwo, de, ssa, sca, sma, eo, lshade,
                    nsga2, sffs, random, auto, or custom with optimizer.custom._target_
  transfer=NAME     threshold, s1 to s4, v1 to v4, or your own as module.name
  metric=auto  population=30  iterations=100  repeats=20  seed=0
  max_features=N  'always=[a,b]'  'never=[c]'  'together=[[d,e]]'  costs.NAME=5
  time_limit=SECONDS  threshold=0.5
  n_jobs=N          the most cores to use; by default all
  hydra.run.dir=FOLDER  where results go (hydra.sweep.dir with -m); run again to resume,
                    or to add optimizers, tables or repeats

task=benchmark also takes:
  'data=[a,b]'  'data.path=[a.csv,b.csv]'  data.path=FOLDER
  'function=[sphere,module.name]'  dimensions=30    continuous functions, in place of tables
  control=NAME      the optimizer that the others are tested against
  evaluations=3000  repeats=30  resplit=true  'export=[tex,pdf]'

examples:
  heartjax
  heartjax task=select "data.path=my patients.xlsx" data.target=outcome
  heartjax task=predict model_path=outputs/DATE/TIME data.path=new.csv
  heartjax 'optimizer=[cs,mfo]' 'population=[10,30]' iterations=1000
  heartjax task=benchmark data.path=tables 'optimizer=[woa,ssa,de]' control=woa
  heartjax -m optimizer=cs,hho population=10,30 data=cleveland,heart_failure
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    if (options.resolve or options.package) and not options.cfg:
        parser.error("--resolve and --package go with --cfg.")
    if options.cfg and options.info:
        parser.error("Give --cfg or --info, not both.")
    if options.run and (options.multirun or options.cfg or options.info):
        parser.error("--run goes with none of --multirun, --cfg and --info.")
    try:
        from heartjax.cli.launch import launch

        return launch(options, parser)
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
    add(
        "overrides",
        nargs="*",
        metavar="setting=value",
        help="a setting to change; a.b for a nested one",
    )
    add("--version", action="version", version=f"heartjax {importlib.metadata.version('heartjax')}")
    add("--hydra-help", action="store_true", help="show Hydra's own help")
    add("-r", "--run", action="store_true", help="run one job (default)")
    add("-m", "--multirun", action="store_true", help="run a job for each mix of a,b,c values")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the settings and stop")
    add("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    add("-p", "--package", metavar="KEY", help="with --cfg, print only this part")
    add("-i", "--info", nargs="?", const="all", choices=_INFO, help="print what Hydra found")
    add("--config-path", "-cp", metavar="FOLDER", help="the folder of your own main config")
    add("--config-dir", "-cd", metavar="FOLDER", help="a folder of further config files")
    add("--config-name", "-cn", metavar="NAME", help="the main config file in either folder")
    return parser

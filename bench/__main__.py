"""Run sections of the benchmark, print their tables, and put them in the performance page."""

import argparse
import importlib
import os
import re
from pathlib import Path

# Variables like these make NumPy's BLAS pretend to be on an older CPU, and slow the baselines.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
SECTIONS = {
    "headline": "kernels",
    "surface": "kernels",
    "peers": "peers",
    "commands": "jobs",
    "interfaces": "jobs",
    "loading": "loading",
    "fitness": "selection",
    "accuracy": "selection",
    "selectors": "selection",
}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"by default all: {', '.join(SECTIONS)}")
    parser.add_argument("--write", action="store_true", help=f"update docs/{PAGE.name}")
    options = parser.parse_args()
    for name in set(options.sections) - set(SECTIONS):
        parser.error(f"unknown section {name!r}")

    from bench.common import Skipped, machine

    for name in options.sections or SECTIONS:
        try:
            table = getattr(importlib.import_module(f"bench.{SECTIONS[name]}"), name)()
        except Skipped as reason:
            print(f"\n{name}: skipped. {reason}")
            continue
        print(f"\n{name}, on {machine()}\n\n{table}", flush=True)
        if options.write:
            _replace(name, table)
            _replace("machine", machine())


def _replace(name, text):
    block = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page = block.sub(lambda found: f"{found[1]}{text}\n{found[2]}", PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()

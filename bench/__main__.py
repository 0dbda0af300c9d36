"""Run sections of the benchmark, print their tables, and put them in the manual."""

import argparse
import importlib
import os
import re
from pathlib import Path

# Variables like these make NumPy's BLAS pretend to be on an older CPU, and slow the baselines.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

DOCS = Path(__file__).parents[1] / "docs"
SECTIONS = {
    "study": "study",
    "headline": "kernels",
    "surface": "kernels",
    "svm": "svm",
    "peers": "peers",
    "rivals": "rivals",
    "splits": "researchers",
    "functions": "researchers",
    "single-masks": "researchers",
    "commands": "jobs",
    "interfaces": "jobs",
    "loading": "loading",
    "fitness": "selection",
    "quality": "default_selector",
    "hard-cases": "default_selector",
    "selector-speed": "default_selector",
    "coverage": "coverage",
}
# These run only by name: one needs an environment of its own, and the other a GPU.
GPU_SECTIONS = {"gpu-model": "gpu_model", "gpu": "gpu"}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    listed = f"by default all of {', '.join(SECTIONS)}; or {', '.join(GPU_SECTIONS)}"
    parser.add_argument("sections", nargs="*", help=listed)
    parser.add_argument("--write", action="store_true", help="update the manual's tables")
    options, modules = parser.parse_args(), SECTIONS | GPU_SECTIONS
    for name in set(options.sections) - set(modules):
        parser.error(f"unknown section {name!r}")
    if "gpu-model" in options.sections:
        if len(options.sections) > 1:
            parser.error("run gpu-model alone")
        os.environ["JAX_PLATFORMS"] = "cpu"
    # JAX and PyTorch share the GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

    from bench.common import Skipped, machine
    from heartjax import devices

    for name in options.sections or SECTIONS:
        module = importlib.import_module(f"bench.{modules[name]}")
        try:
            table = getattr(module, name.replace("-", "_"))()
        except Skipped as reason:
            print(f"\n{name}: skipped. {reason}")
            continue
        print(f"\n{name}, on {machine()}\n\n{table}", flush=True)
        if options.write and name == "gpu" and devices.on_cpu():
            print("A rehearsal on a CPU is not written to the manual.")
        elif options.write:
            page = _replace(name, table)
            if name not in GPU_SECTIONS:
                _replace("machine", machine(), page)


def _replace(name, text, path=None):
    """Rewrite the block of that name, and return the page that holds it."""
    pages = (page for page in DOCS.glob("*.md") if f"<!-- {name} -->" in page.read_text("utf-8"))
    path = path or next(pages)
    block = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    changed = block.sub(lambda found: f"{found[1]}{text}\n{found[2]}", path.read_text("utf-8"))
    path.write_text(changed, "utf-8")
    return path


if __name__ == "__main__":
    main()

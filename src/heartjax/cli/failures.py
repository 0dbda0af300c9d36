"""Turn an exception into one message."""

import re

from heartjax.errors import InputError, unknown


def explain(error: BaseException) -> str:
    """Say what went wrong, without Hydra's search paths or Python's traceback."""
    text = str(error).split("\nConfig search path:")[0]
    if isinstance(error, InputError) or type(error).__name__ == "CrossCheckError":
        return text
    if getattr(error, "options", None):
        group, _, name = error.missing_cfg_file.partition("/")  # type: ignore[attr-defined]
        hint = " For a file, set data.path." if group == "data" else ""
        return f"{unknown(group, name, error.options)}{hint}"  # type: ignore[attr-defined]
    if found := re.search(r"Could not load 'optimizer/(.*?)'", text):
        from heartjax.optimizers.registry import OPTIMIZERS  # `--help` must not wait for JAX

        return str(unknown("optimizer", found[1], [*OPTIMIZERS, "custom"]))
    if type(error).__name__ == "MissingMandatoryValue" and "_target_" in text:
        key = getattr(error, "full_key", "_target_")
        return f"Name your own class, as in {key}=my_module.MyClass."
    if isinstance(error, OSError) and error.strerror:
        where = f": {error.filename}" if error.filename else ""
        return f"{error.strerror}{where}. Fix that, and run again on the same output folder."
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in text:
        return "Out of memory. Lower repeats, population or max_rows."
    if type(error).__name__ == "OverrideParseException":
        override = error.override  # type: ignore[attr-defined]
        return f"Cannot read {override!r}. Write setting=value, or setting=[a,b] for a list."
    if found := re.match(r"Ambiguous value for argument '(.*?)=(.*)'", text):
        return f"{found[1]} has several values. Add -m for a job each, or write [{found[2]}]."
    if type(error).__module__.startswith(("hydra", "omegaconf")):
        return " ".join(text.split("\n    full_key")[0].split())
    return f"{type(error).__name__}: {text} (Set HYDRA_FULL_ERROR=1 for the traceback.)"

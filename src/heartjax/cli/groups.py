"""Give Hydra its config groups, from the tasks' schemas and the library's registries."""

from dataclasses import asdict, fields

from hydra._internal.hydra import Hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode

from heartjax.cli.schemas import TaskSettings
from heartjax.cli.tasks import TASKS
from heartjax.data.datasets import DATASETS
from heartjax.errors import InputError
from heartjax.files import plain
from heartjax.fitness.models.registry import MODELS
from heartjax.optimizers.registry import OPTIMIZERS
from heartjax.settings import SELECTOR_MODEL

GROUPS = ("data", "model", "optimizer")
_COMBINED = "heartjax_and_yours"


def register_groups() -> None:
    store = ConfigStore.instance().store
    for name in DATASETS:
        store(name, {"name": name}, "data")
    for name, model in MODELS.items():
        store(name, {"name": name, **model.settings}, "model")
    store(SELECTOR_MODEL, {"name": SELECTOR_MODEL}, "model")
    for name, kind in OPTIMIZERS.items():
        store(name, {name: kind().settings()}, "optimizer")
    for name, task in TASKS.items():
        store(name, _task_config(task.schema), "task", package="_global_")


def with_packaged_settings(app: Hydra, name: str, search_path: list[str]) -> str:
    """Return the main config's name. One that brings no task gets the packaged one beneath it."""
    try:
        if "task" in app.compose_config(name, search_path, RunMode.RUN):
            return name
    except RecursionError:
        raise InputError(
            f"{name!r} lists itself under `defaults`. For the packaged config, list heartjax."
        ) from None
    except ConfigCompositionException:  # the command's own settings may supply what it lacks
        return name
    ConfigStore.instance().store(_COMBINED, {"defaults": ["heartjax", name, "_self_"]})
    return _COMBINED


def _task_config(schema: type[TaskSettings]) -> dict[str, object]:
    """The schema as plain values, which Hydra closes to other keys.

    Given the class itself, OmegaConf would refuse its unions and freeze it against overrides.
    """
    choices = {each.name: each.metadata.get("choice") for each in fields(schema)}
    # A group that the task lacks is listed as null. Choosing from it then adds a setting, which
    # is refused like any other.
    groups = [{f"/{name}": choices.get(name)} for name in GROUPS]
    return {"defaults": ["_self_", *groups], **plain(asdict(schema()))}

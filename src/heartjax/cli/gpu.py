"""Show a launched job its GPUs. JAX looks for them when it starts its backend."""

import os

from hydra.conf import HydraConf

VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


def reveal_gpus(hydra: HydraConf, of_the_command: str | None) -> None:
    """Give a job of `submitit_local` the GPUs that its command saw.

    That launcher hides them all, or shows the machine's first `gpus_per_node`, whichever ones
    the user chose.

    Args:
        hydra: The job's Hydra config.
        of_the_command: The command's `CUDA_VISIBLE_DEVICES`.
    """
    local = hydra.launcher._target_.endswith("submitit_launcher.LocalLauncher")
    if not local or VISIBLE_GPUS in hydra.job.env_set:
        return
    count = hydra.launcher.gpus_per_node
    if of_the_command is not None:
        os.environ[VISIBLE_GPUS] = ",".join(of_the_command.split(",")[:count])
    elif count is None:
        os.environ.pop(VISIBLE_GPUS, None)

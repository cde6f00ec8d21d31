"""The state of a run, saved with Orbax. Only the newest checkpoint is kept.

Draws and dropout follow from the step, and the best model so far is the work folder's `model/`,
so a checkpoint needs only the weights, Adam's moments and the round's pseudo-labels.
"""

import time
from pathlib import Path
from typing import Any, NamedTuple

import jax
import optax
import orbax.checkpoint as ocp

from mixcct_jax.batches.labels import PseudoLabels
from mixcct_jax.errors import InputError
from mixcct_jax.model import hosts
from mixcct_jax.model.network import Params
from mixcct_jax.storage import check_version, stamp
from mixcct_jax.training.step import State

_AGREE_STEPS = 20  # Hosts go by the leader's clock, and asking for it waits for the devices.


class Saved(NamedTuple):
    params: Params
    adam: dict[str, Any]
    pseudo: PseudoLabels | None


class Checkpoints:
    def __init__(self, folder: Path, seconds: float) -> None:
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        self._folder, self._seconds = folder, seconds
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)
        self._saved_at, self._due, self._asked = time.monotonic(), False, 0

    def latest_step(self) -> int:
        return self._manager.latest_step() or 0

    def due(self) -> bool:
        self._asked += 1
        if hosts.count() == 1 or self._asked % _AGREE_STEPS == 0:
            self._due = hosts.leaders(time.monotonic() - self._saved_at >= self._seconds)
        return self._due

    def save(self, step: int, state: State | None, pseudo: PseudoLabels | None) -> None:
        """Without a state, it only marks the step as done."""
        parts: dict[str, Any] = {"about": ocp.args.JsonSave(stamp("checkpoint", {}))}
        if state is not None:
            # Named arrays on the host depend neither on the devices nor on Optax's classes.
            adam = {name: optax.tree.get(state.optimizer, name) for name in ("count", "mu", "nu")}
            arrays = jax.device_get({"params": state.params, "adam": adam})
            parts["arrays"] = ocp.args.PyTreeSave(
                arrays | ({"pseudo": vars(pseudo)} if pseudo else {})
            )
        if not self._manager.save(step, args=ocp.args.Composite(**parts)):
            raise RuntimeError(f"Orbax did not save step {step} in {self._folder}.")
        self._saved_at, self._due = time.monotonic(), False

    def restore(self) -> Saved:
        def read(**items: Any) -> Any:
            try:
                return self._manager.restore(self.latest_step(), args=ocp.args.Composite(**items))
            except Exception as error:  # Orbax and TensorStore raise many kinds.
                raise InputError(
                    f"The checkpoint in {self._folder} is damaged. Restore it from a copy, or "
                    "name a new --workdir. --model.encoder can continue from this run's model."
                ) from error

        check_version("checkpoint", read(about=ocp.args.JsonRestore())["about"], self._folder)
        arrays = read(arrays=ocp.args.PyTreeRestore())["arrays"]
        pseudo = PseudoLabels(**arrays["pseudo"]) if "pseudo" in arrays else None
        return Saved(arrays["params"], arrays["adam"], pseudo)

    def close(self) -> None:
        self._manager.close()

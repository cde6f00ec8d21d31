"""The state of a run, saved with Orbax. The newest two checkpoints are kept.

Draws and dropout follow from the step, and the best model so far is the work folder's `model/`,
so a checkpoint needs only the weights, Adam's moments and the round's pseudo-labels.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
import orbax.checkpoint as ocp

from mixcct_jax.batches.labels import PseudoLabels
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model import hosts
from mixcct_jax.model.network import Params
from mixcct_jax.storage import check_version, parsing, read_json, stamp, write_json
from mixcct_jax.text.files import digest
from mixcct_jax.training.step import State

_ARRAYS, _ABOUT = "arrays", "checkpoint.json"


class Saved(NamedTuple):
    params: Params
    adam: dict[str, Any]
    pseudo: PseudoLabels | None


class Checkpoints:
    """Each is a folder that is named by its step, and gets that name only once it is whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()  # Orbax takes no relative path.
        self._draft = self._folder / ".partial"

    def latest_step(self) -> int:
        return max(self._steps(), default=0)

    def save(self, step: int, state: State | None, pseudo: PseudoLabels | None) -> None:
        """Without a state, it only marks the step as done. All hosts call it."""
        hosts.on_leader(self._new_draft)
        try:
            if state is not None:
                # Named arrays on the host depend neither on the devices nor on Optax's classes.
                adam = {n: optax.tree.get(state.optimizer, n) for n in ("count", "mu", "nu")}
                arrays = jax.device_get({"params": state.params, "adam": adam})
                arrays |= {"pseudo": vars(pseudo)} if pseudo else {}
                _write(arrays, self._draft / _ARRAYS)
            hosts.on_leader(lambda: self._keep_draft(step))
        except Exception:
            shutil.rmtree(self._draft, ignore_errors=True)  # The disk may be full.
            raise

    def restore(self) -> Saved:
        path = self._folder / str(self.latest_step())
        with parsing(path), ocp.PyTreeCheckpointer() as orbax:
            # In Orbax's other layout, an array's name is a path, which could lead anywhere.
            if read_json(path / _ARRAYS / "_METADATA")["use_ocdbt"] is not True:
                raise ValueError("its arrays are not in one store")
            arrays = orbax.restore(path / _ARRAYS)
            pseudo = PseudoLabels(**arrays["pseudo"]) if "pseudo" in arrays else None
            return Saved(arrays["params"], arrays["adam"], pseudo)

    def set_aside_damaged(self) -> None:
        """Afterwards the newest checkpoint is whole, if any is left."""
        while (step := self.latest_step()) and not _is_whole(path := self._folder / str(step)):
            shutil.rmtree(aside := self._folder / f"damaged-{step}", ignore_errors=True)
            path.rename(aside)
            log.warning(
                f"The checkpoint {path} is damaged. It is now {aside.name}, and the run goes on "
                "from its last good state."
            )

    def _steps(self) -> list[int]:
        return sorted(int(path.name) for path in self._folder.glob("*") if path.name.isdecimal())

    def _new_draft(self) -> None:
        shutil.rmtree(self._draft, ignore_errors=True)
        self._draft.mkdir(parents=True)

    def _keep_draft(self, step: int) -> None:
        write_json(self._draft / _ABOUT, stamp("checkpoint", {"sha256": _digest(self._draft)}))
        self._draft.rename(self._folder / str(step))
        for old in self._steps()[:-2]:
            shutil.rmtree(self._folder / str(old))


def _write(arrays: dict[str, Any], path: Path) -> None:
    """Raises only once every write has ended.

    Orbax would raise at the first error, and its other writes would refill the removed draft.
    """
    errors: list[Exception] = []

    class HoldsErrors(ocp.type_handlers.NumpyHandler):
        async def _open_and_write(self, *arguments: Any, **named: Any) -> None:
            try:
                await super()._open_and_write(*arguments, **named)
            except Exception as error:
                errors.append(error)

    registry = ocp.type_handlers.create_type_handler_registry(
        (np.ndarray, HoldsErrors()),
        (jax.Array, ocp.type_handlers.get_type_handler(jax.Array)),  # Orbax warns without it.
    )
    handler = ocp.PyTreeCheckpointHandler(type_handler_registry=registry)
    try:
        with _without_logged_tracebacks(), ocp.Checkpointer(handler) as orbax:
            orbax.save(path, arrays)
    finally:
        if errors:  # It is the cause of whatever Orbax raised after it.
            raise errors[0]


@contextmanager
def _without_logged_tracebacks() -> Iterator[None]:
    """Each of Orbax's threads logs the error that the save also raises."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logging.getLogger("absl").addFilter(is_plain)
    try:
        yield
    finally:
        logging.getLogger("absl").removeFilter(is_plain)


def _is_whole(checkpoint: Path) -> bool:
    try:
        about, found = read_json(checkpoint / _ABOUT), _digest(checkpoint)
    except InputError:
        return False
    return check_version("checkpoint", about, checkpoint).get("sha256") == found


def _digest(checkpoint: Path) -> str:
    """Orbax would not notice every change to the arrays."""
    return digest(checkpoint.glob(_ARRAYS))


def check_finite(params: Params, done: int, remedy: str) -> None:
    """Before a save. A step's loss comes before its update, so it cannot vouch for the last one."""
    with np.errstate(all="ignore"):
        is_finite = all(
            np.isfinite(np.vdot(x, x)) for x in map(np.asarray, jax.tree.leaves(params))
        )
    if not is_finite:
        raise InputError(f"The weights overflowed at step {done:,}, and were not saved. {remedy}")

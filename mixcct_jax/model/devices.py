"""Runs a function on every device, each with its own share. Only this module calls `pmap`."""

import functools
import os
import re
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mixcct_jax.cache import cache_folder
from mixcct_jax.config import Precision
from mixcct_jax.messages import log
from mixcct_jax.model import hosts

AXIS = "devices"
CPU_FEATURES = Path("/proc/cpuinfo")
_CACHE_FAULT = r"Error (reading|writing) persistent compilation cache entry for '([\w.-]+)': (.*)"


class Parallel:
    """`function(common, share, *settings)` under `pmap`, compiled once for each shape of share.

    With `updates`, the function runs on all hosts, returns values that are equal on all devices,
    and takes over the memory of `common`. Without, it runs on this host alone, and results come
    back with a leading device axis. Either way, a call gives a share for each of this host's.
    """

    def __init__(self, function: Callable[..., Any], *, updates: bool = False) -> None:
        self.mapped = jax.pmap(
            lambda common, share, settings: function(common, share, *settings),
            AXIS,
            in_axes=(None, 0, None),
            out_axes=None if updates else 0,
            donate_argnums=(0,) if updates else (),
            devices=None if updates else jax.local_devices(),
        )
        self._updates = updates
        self._compiled: dict[tuple[tuple[int, ...], ...], Callable[..., Any]] = {}
        self.compile_seconds = 0.0

    def __call__(self, common: Any, shares: Sequence[Any], *settings: Any) -> Any:
        stacked = stack(shares)
        if (shape := _shape(stacked)) not in self._compiled:
            self.compile(common, [shares], *settings)
        return self._compiled[shape](common, stacked, settings)

    def compile(self, common: Any, calls: Sequence[Sequence[Any]], *settings: Any) -> None:
        """Compiles for the shares of several calls, side by side."""
        jax.block_until_ready(common)  # So that no step's time counts as compilation.
        start = time.perf_counter()
        inputs = {_shape(stacked): stacked for stacked in map(stack, calls)}
        lowered = (self.mapped.lower(common, stacked, settings) for stacked in inputs.values())
        with ThreadPoolExecutor() as threads:
            programs = threads.map(lambda each: each.compile(), lowered)
            for shape, program in zip(inputs, programs, strict=True):
                # Calling the program is quicker, but only pmap's own call joins the hosts' arrays.
                self._compiled[shape] = program if hosts.count() == 1 else self.mapped
        if self._updates:
            # Only host 0 caches programs, and CPU devices wait just 30 s for the others.
            hosts.everyones(None)
        self.compile_seconds += time.perf_counter() - start


def _shape(tree: Any) -> tuple[tuple[int, ...], ...]:
    return tuple(array.shape for array in jax.tree.leaves(tree))


def stack(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *arrays: np.stack(arrays), *trees)


def sum_over_devices(tree: Any) -> Any:
    """For use under `Parallel`. A lone device skips it, as it would still copy everything."""
    return tree if jax.lax.axis_size(AXIS) == 1 else jax.lax.psum(tree, AXIS)


def count() -> int:
    """On this host."""
    return jax.local_device_count()


def total() -> int:
    """On all hosts."""
    return jax.device_count()


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def describe() -> str:
    spread = f" on {hosts.count()} hosts" * (hosts.count() > 1)
    return f"{total()} x {jax.local_devices()[0].device_kind}{spread}"


def replicate(tree: Any) -> Any:
    """A copy on every device, which is safe to donate."""
    everywhere = NamedSharding(Mesh(np.array(jax.local_devices()), (AXIS,)), PartitionSpec())
    # The CPU device would otherwise share a NumPy array's memory.
    return jax.tree.map(lambda array: jax.device_put(np.array(array), everywhere), tree)


def uses_bfloat16(precision: Precision) -> bool:
    """Without instructions for it, bfloat16 is several times slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        # Some Arm CPUs list "bf16" too, but what XLA gains from it there is unmeasured.
        return CPU_FEATURES.exists() and "avx512_bf16" in CPU_FEATURES.read_text()
    if device.platform == "gpu":
        capability = str(getattr(device, "compute_capability", "")).partition(".")[0]
        return capability.isdigit() and int(capability) >= 8
    return device.platform == "tpu"


@functools.cache
def cache_compilations() -> None:
    """Keeps compiled programs between runs, unless the user has chosen a folder already."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = cache_folder() / "compiled"
    jax.config.update("jax_compilation_cache_dir", str(folder))
    # XLA would write its GPU tuning there too, and JAX catches only its own errors.
    jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
    _mend_cache_faults(folder)


def _mend_cache_faults(folder: Path) -> None:
    """JAX writes entries in place and never replaces one, so it would warn of a cut one for ever.

    Its warning is the only sign of that, and comes just before it compiles and writes again.
    """
    show_other, has_warned = warnings.showwarning, False

    def show(message: Warning | str, *place: Any, **more: Any) -> None:
        nonlocal has_warned
        if not (fault := re.match(_CACHE_FAULT, str(message))):
            return show_other(message, *place, **more)
        action, program, cause = fault.groups()
        with suppress(OSError):
            for entry in folder.glob(f"{program}-*"):  # The warning does not say which it is.
                entry.unlink()
        if not has_warned and (action == "writing" or not os.path.isdir(folder)):
            has_warned = True
            log.warning(
                f"Compiled programs cannot be kept in {folder} ({cause}), so each run compiles "
                "anew. Set MIXCCT_CACHE to a writable folder with free space."
            )

    warnings.filterwarnings("always", _CACHE_FAULT)
    warnings.showwarning = show

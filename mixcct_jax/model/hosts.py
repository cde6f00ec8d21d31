"""Several hosts in one run, on `jax.distributed`. Host 0 leads: it alone writes and logs.

All hosts must call these functions in the same order. On a single host they cost nothing.

Values travel as msgpack, so that no host can make another run code. They may hold None, numbers,
text, NumPy arrays, lists and dicts with text keys. A tuple arrives as a list.
"""

import dataclasses
import ipaddress
import logging
import os
import socket
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from mixcct_jax.config import HostsConfig
from mixcct_jax.errors import InputError, cause
from mixcct_jax.messages import log
from mixcct_jax.text.sentence import Entity, Sentence

T = TypeVar("T")

_EXIT_SECONDS = 30  # A host that stops alone waits so long for the others, and then ends them.
_JOIN_SECONDS = 300  # As long as JAX itself waits for a cluster.
_BIND_VARIABLE = "JAX_COORDINATOR_BIND_ADDRESS"


def join(config: HostsConfig) -> None:
    """Waits for the other hosts, if the settings name a coordinator."""
    if config.coordinator is not None:
        _connect(config)
    if index() > 0:
        log.setLevel(logging.ERROR)


def _connect(config: HostsConfig) -> None:
    import jax

    if jax.distributed.is_initialized():
        return
    if jax.__version_info__ < (0, 10):
        raise InputError(
            f"Several hosts need JAX 0.10 or later. Upgrade it from {jax.__version__}."
        )
    jax.config.update("jax_enable_preemption_service", False)  # It would take SIGTERM from us.
    try:
        address, hosts, own = _place(config)
        # Left to itself, JAX would listen on every interface.
        listening = os.environ.get(_BIND_VARIABLE) or address
        if own == 0:
            _check_can_listen(listening)
        jax.distributed.initialize(
            address,
            hosts,
            own,
            cluster_detection_method="deactivate" if config.count else None,
            coordinator_bind_address=listening,
            shutdown_timeout_seconds=_EXIT_SECONDS,
        )
    except RuntimeError as error:
        raise InputError(f"--hosts.coordinator: the hosts could not join ({error})") from error


def _place(config: HostsConfig) -> tuple[str, int, int]:
    """The coordinator's address, the number of hosts, and this host's number."""
    address, hosts, own = config.coordinator, config.count, config.index
    if address == "auto":
        address = os.environ.get("JAX_COORDINATOR_ADDRESS")
    if hosts is None:
        # JAX has no public way to learn a cluster's address before it listens there.
        from jax._src.clusters import ClusterEnv

        address, hosts, own, _ = ClusterEnv.auto_detect_unset_distributed_params(
            address, None, None, None, None, _JOIN_SECONDS
        )
    if address is None or hosts is None or own is None:
        raise InputError(
            "JAX found no TPU pod, Slurm job or other cluster here. Give every host "
            "--hosts.coordinator ADDRESS:PORT, --hosts.count and its own --hosts.index."
        )
    return address, hosts, own


def _check_can_listen(address: str) -> None:
    """JAX would crash the process if it could not."""
    name, _, port = address.rpartition(":")
    try:
        found = socket.getaddrinfo(name.strip("[]"), int(port), type=socket.SOCK_STREAM)
        places = {place[0]: family for family, _, _, _, place in found}
        free = [str(ip) for ip, family in places.items() if _is_free(family, str(ip), int(port))]
        if not free:
            raise OSError("the port is taken, or the address is not one of this machine's")
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"Host 0 cannot listen on {address} ({cause(error)}). Give --hosts.coordinator one of "
            "its own addresses and a free port. If the others reach it under another address, "
            f"name its own in {_BIND_VARIABLE}."
        ) from error
    # Some systems map their own name to loopback, and the other machines would wait in vain.
    is_local = all(ipaddress.ip_address(ip).is_loopback for ip in free)
    reach = ", which only this machine can reach" * is_local
    log.info(f"Waiting for the other hosts on port {port} of {' and '.join(free)}{reach}.")


def _is_free(family: socket.AddressFamily, ip: str, port: int) -> bool:
    try:
        with socket.create_server((ip, port), family=family):
            return True
    except OSError:
        return False


def count() -> int:
    jax = sys.modules.get("jax")  # Without it nothing has joined, and bad input need not wait.
    return jax.process_count() if jax else 1


def index() -> int:
    return sys.modules["jax"].process_index() if count() > 1 else 0


def everyones(value: T) -> list[T]:
    """Each host's value, in order."""
    return [value] if count() == 1 else list(map(_unpack, _gather(_pack(value))))


def leaders(value: T) -> T:
    """The leader's value, for a choice that the hosts might make differently."""
    return everyones(value)[0]


def on_leader(action: Callable[[], T]) -> T:
    """Runs `action` on the leader while the others wait. All get its result, or all stop."""
    if count() == 1:
        return action()
    everyones(None)  # No host still reads what the action may change.
    try:
        own = _pack((action() if index() == 0 else None, None))
    except Exception as error:
        leaders((None, str(error) or repr(error)))
        raise
    result, fault = _unpack(_gather(own)[0])
    if fault is not None:
        raise InputError(f"Host 0 stopped: {fault}")
    return result


def sentences_on_leader(make: Callable[[], list[Sentence]]) -> list[Sentence]:
    """As `on_leader`, for an action that gives sentences."""
    if count() == 1:
        return make()
    return list(map(_sentence, on_leader(lambda: list(map(dataclasses.asdict, make())))))


def leader_first(build: Callable[[], T]) -> T:
    """For a function that writes files the first time, and only opens them after that."""
    built: list[T] = []
    on_leader(lambda: built.append(build()))
    return built[0] if built else build()


def _gather(own: bytes) -> list[bytes]:
    from jax.experimental.multihost_utils import process_allgather

    sizes = process_allgather(np.int32(len(own))).ravel().tolist()
    padded = own.ljust(max(4096, 1 << max(sizes).bit_length()))  # Each size is compiled.
    rows = process_allgather(np.frombuffer(padded, "u1"))
    return [row[:size].tobytes() for row, size in zip(rows, sizes, strict=True)]


def _pack(value: Any) -> bytes:
    from flax.serialization import msgpack_serialize

    return msgpack_serialize(_plain(value), in_place=True)  # Its own copy would sort the keys.


def _unpack(packed: bytes) -> Any:
    from flax.serialization import msgpack_restore

    return msgpack_restore(packed)


def _plain(value: Any) -> Any:
    """Msgpack has no tuples, and no text for the undecodable bytes of a file's name."""
    if type(value) in (list, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.encode("utf-8", "backslashreplace").decode() if isinstance(value, str) else value


def _sentence(fields: dict[str, Any]) -> Sentence:
    fields = {name: tuple(x) if isinstance(x, list) else x for name, x in fields.items()}
    fields["offsets"] = tuple(map(tuple, fields["offsets"]))
    for name in filter(fields.get, ("entities", "overlapped")):
        fields[name] = tuple(Entity(**entity) for entity in fields[name])
    return Sentence(**fields)

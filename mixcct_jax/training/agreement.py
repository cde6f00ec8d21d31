"""Refuses hosts that would not train one model together."""

import uuid

from mixcct_jax.config import DATA_FILES, MAY_CHANGE, Config, flag, flatten
from mixcct_jax.errors import InputError
from mixcct_jax.model import hosts
from mixcct_jax.training.workdir import Workdir


def check_hosts_agree(config: Config, digests: dict[str, str], workdir: Workdir) -> None:
    if hosts.count() == 1:
        return
    own = {name: value for name, value in flatten(config).items() if name not in MAY_CHANGE}
    own |= {name: digests.get(name) for name in DATA_FILES}
    from mixcct_jax.model import devices  # With one host, bad input need not wait for JAX.

    own |= {"train.accumulate": config.train.accumulate, "train.remat": config.train.remat}
    own["model.precision"] = devices.uses_bfloat16(config.model.precision)
    if len(set(counts := hosts.everyones(devices.count()))) > 1:
        raise InputError(f"The hosts have {counts} devices. Give each the same number.")
    first, *others = hosts.everyones(own)
    if names := [flag(name) for name in own if any(o[name] != first[name] for o in others)]:
        raise InputError(
            f"The hosts differ in {', '.join(names)}. Give all the same settings and files."
        )

    probe = workdir.path / f".shared-{hosts.leaders(uuid.uuid4().hex)}"
    hosts.on_leader(workdir.create)
    hosts.on_leader(probe.touch)
    seen = hosts.everyones(probe.exists())
    hosts.on_leader(probe.unlink)
    if not all(seen):
        raise InputError(
            f"Host {seen.index(False)} does not see the work folder of host 0. "
            "Give all hosts one --workdir, on a file system that they share."
        )

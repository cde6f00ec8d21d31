"""A sweep: the runs that `mixcct sweep` trains, in order."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mixcct_jax.config import Config
from mixcct_jax.errors import InputError

Command = Literal["train", "active"]


class Run(NamedTuple):
    command: Command
    config: Config


@dataclass(frozen=True)
class Sweep:
    """Make one with `Sweep.grid`, and join several with `+`."""

    runs: tuple[Run, ...] = ()

    @classmethod
    def grid(
        cls,
        configs: Config | Sequence[Config],
        axes: Mapping[str, Iterable[Any]] | None = None,
        command: Command = "train",
    ) -> "Sweep":
        """Each config with each combination of values, as in `{"seed": [0, 1, 2]}`."""
        configs = [configs] if isinstance(configs, Config) else configs
        if not all(isinstance(config, Config) for config in configs):
            raise InputError('Sweep.grid takes configs, such as load_config("laptop").')
        if command not in ("train", "active"):
            raise InputError(f'The command is {command!r}, and must be "train" or "active".')
        values = {name: _listed(name, given) for name, given in (axes or {}).items()}
        return cls(
            tuple(
                Run(command, config.override(dict(zip(values, point, strict=True))))
                for config in configs
                for point in itertools.product(*values.values())
            )
        )

    def __add__(self, other: "Sweep") -> "Sweep":
        return Sweep(self.runs + other.runs)


def _listed(name: str, given: Any) -> list[Any]:
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if not values:
        raise InputError(f"The axis {name!r} needs a list of values, but is {given!r}.")
    return values

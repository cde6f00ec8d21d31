"""`mixcct sweep`: train a grid of runs, or list it."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tyro

from mixcct_jax.config import Config, flag, flatten
from mixcct_jax.config_files import load_sweep
from mixcct_jax.errors import InputError
from mixcct_jax.experiments.plan import differences, named, plan, shard
from mixcct_jax.grid import Run
from mixcct_jax.messages import log


def run(arguments: Sequence[str]) -> int:
    options, flags = _parser().parse_known_args(arguments)
    if not 0 <= options.shard < options.shards:
        raise InputError(
            f"--shard counts from 0, so it must be below --shards, which is {options.shards}."
        )
    settings = _given_settings(flags)
    seeds = [{"seed": seed} for seed in options.seeds] or [{}]
    runs = load_sweep(options.file).runs
    planned = plan([Run(r.command, r.config.override(settings | s)) for s in seeds for r in runs])
    chosen = named(planned, options.only) if options.only else planned
    own = shard(chosen, options.shard, options.shards)
    from mixcct_jax.experiments.sweep import Runner

    runner = Runner(options.workdir or Path("runs", Path(options.file).stem), options.results)
    if options.plan:
        for each in own:
            state = "finished" if runner.is_finished(each) else "to do"
            apart = ", ".join(f"{n}={json.dumps(x)}" for n, x in differences(each, planned).items())
            print(each.name, each.command, each.config.model.encoder, state, apart, sep="\t")
        return 0
    failed = runner.run_all(own, planned)
    log.info(f"{len(own) - len(failed)} of {len(own)} runs are finished, in {runner.folder}.")
    if failed:
        names = "".join(f"\n  {each.name}" for each in failed)
        log.warning(f"These failed, for the causes above. The same command tries again.{names}")
    return int(bool(failed))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "mixcct sweep",
        description="Train a grid of runs. Run again, the same command resumes.",
        epilog="Any setting of `mixcct train`, such as --model.encoder, applies to all runs.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("file", help="a sweep file, or a shipped one such as paper_sweep or seqmix_sweep")
    add("--workdir", type=Path, metavar="DIR", help="holds the runs (default: under runs/)")
    add("--plan", action="store_true", help="list the runs, a line each, and train nothing")
    add("--only", nargs="+", metavar="TEXT", help="the runs whose name holds one of these")
    add("--seeds", type=int, nargs="+", default=[], metavar="N", help="in place of the file's")
    add("--results", type=Path, metavar="DIR", help="gets a record of each run, which skips it")
    add("--shards", type=int, default=1, metavar="N", help="the jobs that share the sweep")
    add("--shard", type=int, default=0, metavar="I", help="this job's number, from 0")
    return parser


def _given_settings(flags: Sequence[str]) -> dict[str, Any]:
    """Only those that the flags name, since each run has its own values for the others."""
    parsed = flatten(tyro.cli(Config, args=flags, prog="mixcct sweep"))
    given = {word.partition("=")[0].replace("_", "-").replace(".no-", ".") for word in flags}
    return {name: value for name, value in parsed.items() if flag(name) in given}

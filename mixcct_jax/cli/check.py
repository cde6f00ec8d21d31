"""`mixcct check`: audit the data before training."""

import json
from collections.abc import Sequence
from typing import Any

import mixcct_jax
from mixcct_jax.audit.findings import Finding
from mixcct_jax.cli.settings import read_settings
from mixcct_jax.cli.tables import print_table
from mixcct_jax.errors import InputError

_SUMMARY = "Audit the data, with the settings of `mixcct train`. --json prints the report as JSON."


def run(arguments: Sequence[str]) -> None:
    settings = [argument for argument in arguments if argument != "--json"]
    report = mixcct_jax.check(read_settings("check", settings, _SUMMARY, "demo, laptop or cpu")[0])
    if "--json" in arguments:
        print(json.dumps(report, indent=2, ensure_ascii=False))
    else:
        _print_report(report)
    if errors := [each["kind"] for each in report["findings"] if each["severity"] == "error"]:
        raise InputError(f"Training would stop. Mend these findings first: {', '.join(errors)}.")


def _print_report(report: dict[str, Any]) -> None:
    _print_sizes({part: size for part, size in report["sizes"].items() if size["sentences"]})
    if pool := report["pool"]:
        amount = f"{pool['sentences']:,} sentences"
        print(
            f"Raw text: {amount}."
            if pool["complete"]
            else f"Raw text: only the first {amount} are checked."
        )
    if terms := report["dictionary"]:
        coverage = f", which match in {pool['coverage']:.0%} of the raw sentences" if pool else ""
        has_matches = terms["precision"] is not None
        precision = f"precision is {terms['precision']:.0%}, and " if has_matches else ""
        print(f"Dictionary: {terms['terms']:,} terms{coverage}.")
        print(f"On train, its {precision}recall is {terms['recall']:.0%}.")
    for finding in (Finding(**fields) for fields in report["findings"]):
        print(f"\n{finding.severity.capitalize()} ({finding.kind}): {finding}")
    if not report["findings"]:
        print("\nNo findings.")


def _print_sizes(sizes: dict[str, Any]) -> None:
    parts = sizes.values()
    rows = [
        [name, *(f"{size[name]:,}" for size in parts)]
        for name in ("sentences", "words", "entities")
    ]
    for name in sorted({name for size in parts for name in size["types"]}):
        rows.append([f"  {name}", *(f"{size['types'].get(name, 0):,}" for size in parts)])
    print_table(["", *sizes], rows)

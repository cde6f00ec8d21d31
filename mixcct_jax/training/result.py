"""Scores a finished run's models on test, for `result.json`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mixcct_jax.audit.findings import Finding
from mixcct_jax.audit.labels import FEW_TO_SCORE
from mixcct_jax.config import Config
from mixcct_jax.messages import log
from mixcct_jax.model import devices
from mixcct_jax.model.folder import read_origin
from mixcct_jax.provenance import processor
from mixcct_jax.tagger import Tagger
from mixcct_jax.text.calibration import calibration_error
from mixcct_jax.text.scores import score
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.training.inputs import Gold
from mixcct_jax.training.workdir import Workdir

_CHANCE_GAIN = 1.0  # In points: about what choosing the best of many dev scores adds by itself.
_IDLE_DATA = {"off-topic": "raw text", "dictionary-recall": "dictionary"}  # By kind of finding.


def describe_run(config: Config, workdir: Workdir) -> dict[str, Any]:
    """What the results of all kinds of run have in common."""
    precision = "bfloat16" if devices.uses_bfloat16(config.model.precision) else "float32"
    return {
        "method": config.method,
        "scoring": "exact spans, micro-averaged, by seqeval in strict IOB2 mode",
        "devices": devices.total(),
        "hardware": f"{processor() if devices.on_cpu() else devices.describe()}, {precision}",
        "commit": workdir.description().get("commit"),  # The one that this fit began on.
        "resumed_at": workdir.resumed_at(),
    }


def score_caveats(config: Config, gold: Gold, findings: Sequence[Finding] = ()) -> list[str]:
    """What the run's scores must be read with."""
    of_sets = (c for part in ("dev", "test") for c in gold.caveats(part, config.data.language))
    leaks = (finding.message for finding in findings if finding.kind == "dictionary-leakage")
    return [*of_sets, *leaks]


def make_result(
    config: Config, workdir: Workdir, gold: Gold, findings: Sequence[Finding]
) -> dict[str, Any]:
    test = gold.test

    def on_test(model: Path) -> list[Sentence]:
        return list(Tagger.load(model, config.model.precision).tag(test)) if test else []

    best, predicted, supervised = read_origin(workdir.model), on_test(workdir.model), None
    if test:
        workdir.write_sentences(workdir.test_predictions.name, predicted)
    if workdir.supervised.exists():
        start = read_origin(workdir.supervised)
        earlier = predicted if start == best else on_test(workdir.supervised)
        start_test = score(test, earlier) if test else None
        supervised = {"dev": start["dev"], "test": start_test}
    search = Workdir(workdir.search).result()
    teacher = Workdir(workdir.with_dev(refits=search is not None).teacher).result()
    caveats = [*(search or {}).get("caveats", ()), *score_caveats(config, gold, findings)]
    has_dev = bool(best["dev"] or search)
    return {
        "dev": best["dev"],
        "test": score(test, predicted) if test else None,
        "caveats": list(dict.fromkeys(caveats)),
        "dev_caveat": "Dev chose the model, so its score is optimistic." if has_dev else None,
        "calibration_error": calibration_error(test, predicted),
        "best": {name: best[name] for name in ("stage", "round", "step")},
        "supervised": supervised,
        "search": search and {part: search[part] for part in ("dev", "test")},
        "teacher": teacher and {"dev": teacher["dev"]},
        **describe_run(config, workdir),
    }


def warn_if_no_gain(result: dict[str, Any], findings: Sequence[Finding] = ()) -> None:
    """A gain can come from the method alone, so `findings` say which data had no part in it."""
    if result["method"] == "supervised" or not result["dev"] or not result["supervised"]:
        return
    before, after = (100 * model["dev"]["f1"] for model in (result["supervised"], result))
    change = f"dev F1 went from {before:.1f} to {after:.1f}"
    if after >= before + _CHANCE_GAIN:
        for finding in findings:
            if data := _IDLE_DATA.get(finding.kind):
                log.warning(f"Though {change}, the {data} probably did not help. {finding}")
    elif (entities := result["dev"]["entities"]) < FEW_TO_SCORE:
        log.warning(
            f"The raw text and any dictionary gave no gain that dev can show: {change}. "
            f"Dev may have missed a better model, as it has few entities ({entities}). "
            "Label more dev text before you give up on them."
        )
    else:
        log.warning(
            f"The raw text and any dictionary did not help, as far as dev can tell: {change}, "
            "and chance gives that much. Try text that is more like the labelled one, or save "
            "the time with --method supervised."
        )

"""The scores that the two papers report, in points."""

from typing import NamedTuple


class Figures(NamedTuple):
    precision: float
    recall: float
    f1: float


# The words that the name of each paper's encoder holds.
ENCODERS = {
    **dict.fromkeys(["laptop", "conll2003"], "bert-base-cased"),
    **dict.fromkeys(["bc5cdr-chem", "bc5cdr-disease", "ncbi-disease"], "biobert"),
}

_SETS = "bc5cdr-chem", "bc5cdr-disease", "ncbi-disease", "laptop"
# Youn et al. (2022), on test: a method, its share of the labels, and P/R/F1 on each set.
_MIXUP_CCT = """
supervised        0.2 87.86/89.31/88.20 75.86/78.99/77.30 73.10/83.97/78.12 68.46/67.84/68.12
mixcct            0.2 88.91/91.31/89.60 79.65/80.59/79.52 82.80/86.20/84.23 80.73/80.24/80.16
supervised        0.4 89.48/90.66/89.99 77.88/81.27/79.46 80.85/89.05/84.72 75.07/79.79/77.32
mixcct            0.4 90.77/91.55/90.74 81.09/82.59/81.24 85.66/86.85/86.03 83.95/82.13/82.63
supervised        0.6 89.31/91.72/90.43 80.05/83.55/81.68 84.36/87.28/85.75 74.81/74.63/74.72
mixcct            0.6 90.65/92.36/90.98 83.18/84.99/83.58 86.03/89.62/87.63 82.96/83.56/82.89
supervised        0.8 91.15/92.05/91.52 81.43/83.96/82.60 84.26/89.06/86.56 76.04/78.45/77.17
mixcct            0.8 92.27/93.08/92.25 83.87/85.76/84.37 86.22/89.35/87.56 81.77/82.46/81.66
supervised        1.0 90.88/92.08/91.38 83.44/85.40/84.32 83.69/90.91/86.86 79.76/79.74/79.72
mixup             1.0 90.95/92.49/91.21 83.65/85.53/84.11 85.94/87.76/86.60 80.56/77.49/78.54
mixcct-conference 1.0 91.98/92.78/92.19 86.69/85.46/85.86 88.64/89.23/88.82 83.40/78.09/80.46
mixcct            1.0 92.12/93.14/92.23 84.19/86.81/85.03 87.98/90.25/88.92 84.85/80.90/82.24
"""
MIXUP_CCT = {
    (name, method, float(share)): Figures(*map(float, cell.split("/")))
    for method, share, *cells in map(str.split, _MIXUP_CCT.strip().splitlines())
    for name, cell in zip(_SETS, cells, strict=True)
}

# Zhang et al. (2020): F1 by the highest perplexity kept, if any, and the sentences labelled. That
# these are CoNLL-03 with entropy queries and sub-sequence mixing is inferred, not stated.
SEQMIX = {
    limit: dict(zip(range(200, 701, 100), scores, strict=True))
    for limit, scores in {
        None: (81.15, 82.32, 82.74, 83.66, 83.79, 85.05),
        2000.0: (80.20, 82.24, 83.21, 83.67, 83.90, 85.11),
        1000.0: (80.13, 81.86, 83.58, 84.22, 84.81, 85.16),
        500.0: (80.71, 82.82, 84.05, 85.28, 86.04, 86.24),
    }.items()
}
SEQMIX_CAVEAT = "The authors' code scores dev by default, so the split is uncertain."

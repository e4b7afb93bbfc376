"""The tables of the front page, as HTML with links to the chapters. Docstrings are captions."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from html import escape
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from rgd_repro.claims import decoder, flow, rule
from rgd_repro.claims.recipes import CONTESTS
from rgd_repro.claims.rule import Claim, Finding, Score
from rgd_repro.plots.labels import label

Results = Callable[[str, str], xr.Dataset]
"""From a profile and an experiment to the published dataset."""

PAPERS = {"decoder": decoder.CLAIMS, "flow": flow.CLAIMS}
TABLES = {
    "decoder": [claim for claim in decoder.CLAIMS if claim.experiment not in rule.STAND_INS],
    "decoder_stand_ins": [claim for claim in decoder.CLAIMS if claim.experiment in rule.STAND_INS],
    "flow": flow.CLAIMS,
}


def number(score: Score) -> str:
    """Two decimals, or two significant digits below 0.1; and the spread to as many decimals."""
    size = abs(score.mean)
    digits = 0 if size >= 30 or not size else 2 if size >= 0.1 else 1 - math.floor(math.log10(size))
    spread = "" if math.isnan(score.std) else f"±{score.std:,.{digits}f}"
    return f"{score.mean:,.{digits}f}".replace("-", "−") + spread


def _printed(score: Score) -> str:
    given = (value for value in score if not math.isnan(value))
    return "±".join(np.format_float_positional(round(x, 6), min_digits=2) for x in given)


def _chain(scores: Sequence[Score], written: Callable[[Score], str]) -> str:
    """The signs are those of the means, whatever the claim says."""
    signs = ["", *(" > " if a.mean > b.mean else " ≤ " for a, b in pairwise(scores))]
    return escape("".join(map(str.__add__, signs, map(written, scores), strict=False))) or "–"


def _link(experiment: str, words: str) -> str:
    return f'<a href="{experiment}.html">{escape(words)}</a>'


def _marked(word: str) -> str:
    return f'<span class="verdict {word.split()[0]}">{word}</span>'


def _verdict(claim: Claim, verdict: str, found: Finding) -> str:
    note = ""
    if isinstance(claim.test, rule.Numbers) and len(found.agreeing) > 1:
        note = f" {sum(found.agreeing)}/{len(found.agreeing)} agree"
    elif verdict == rule.STAND_IN and found.agreeing:
        note = " holds" if all(found.agreeing) else " fails"
    return _marked(verdict) + note


def html(table: pd.DataFrame) -> str:
    """Each cell names its column, because a phone shows a row as a block with no header."""
    head = "".join(f"<th>{name}</th>" for name in table)
    cells = (
        "".join(f'<td data-column="{escape(name)}">{cell}</td>' for name, cell in row.items())
        for row in table.to_dict("records")
    )
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    return f'<table class="verdicts"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def claims(results: Results, listed: list[Claim]) -> pd.DataFrame:
    """Means ± standard deviations over seeds. A row of several numbers shows one. The
    decoder's orders and Table 3 are of training rows, and the rest of test data."""
    rows = []
    for claim in listed:
        verdict, found = claim.judge(results(claim.profile, claim.experiment))
        named = _link(claim.experiment, claim.source), escape(claim.words)
        sides = _chain(found.theirs, _printed), _chain(found.ours, number)
        rows.append([*named, _verdict(claim, verdict, found), *sides])
    return pd.DataFrame(rows, columns=["Where", "Claim", "Verdict", "The paper", "Here"])


def tally(results: Results) -> pd.DataFrame:
    """Each paper's rows below, by verdict."""
    rows, verdicts = [], (rule.REPLICATES, rule.DIFFERS, rule.STAND_IN, rule.UNTESTABLE)
    for paper, listed in PAPERS.items():
        judged = [claim.judge(results(claim.profile, claim.experiment)) for claim in listed]
        counts = Counter(verdict for verdict, _ in judged)
        orders = [all(f.agreeing) for v, f in judged if v == rule.STAND_IN and f.agreeing]
        note = {rule.STAND_IN: f" ({sum(orders)} hold, {orders.count(False)} fail)"}
        rows.append([f"The {paper}", *(f"{counts[v]}{note.get(v, '')}" for v in verdicts)])
    return pd.DataFrame(rows, columns=["Paper", *map(str.capitalize, verdicts)])


def recipes(results: Results) -> pd.DataFrame:
    """Means ± standard deviations over seeds, on test data. The last column sets ours against the
    best other model that we ran. They are level if their means are within the larger deviation."""
    rows = []
    for contest in CONTESTS:
        found = contest.judge(*(results(name, contest.experiment) for name in ("paper", "best")))
        rival = f"{number(found.rivals)}, {escape(label(found.rival))}"
        scores = number(found.authors), rival, number(found.ours)
        rows.append([_link(contest.experiment, contest.words), *scores, _marked(found.word)])
    columns = ["Data and score", "The authors' model", "The best other", "Ours", "Ours is"]
    return pd.DataFrame(rows, columns=columns)

"""Haplogrep's two formats, which list each sample's variants: extended reports and .hsd files."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

from rgd_repro.data.mtdna.changes import DELETED, MISSING, Change, runs

_VARIANT = re.compile(
    r"[ACGT]?(?P<at>\d+)(?:(?:-(?P<to>\d+))?(?P<gone>D|DEL|-)|(?:\.(?P<rank>\d+))(?P<more>[A-Z]+)"
    r"|(?P<base>[ACGTNRYSWKMBHV]))!*",
    re.IGNORECASE,
)
_COLUMNS = {
    "sampleid": "name",
    "sample_id": "name",
    "sample": "name",
    "id": "name",
    "range": "range",
    "haplogroup": "haplogroup",
    "quality": "quality",
    "overall_rank": "quality",
    "rank": "rank",
    "input_sample": "variants",
}


@cache
def _changes(word: str, length: int) -> list[Change]:
    found = _VARIANT.fullmatch(word)
    if not found or not 1 <= int(found["at"]) <= int(found["to"] or found["at"]) <= length:
        raise ValueError(
            f"{word[:40]!r} is not a variant of the rCRS; write it like 263G, 523d or 309.1C, "
            f"with a position from 1 to {length}."
        )
    at = int(found["at"])
    if found["gone"]:
        return [Change(each, DELETED) for each in range(at, int(found["to"] or at) + 1)]
    bases = (found["base"] or found["more"]).upper()
    if not set(bases) <= set("ACGT"):
        return [Change(at, MISSING)]
    return [Change(at, bases, max(1, int(found["rank"])) if found["rank"] else 0)]


@cache
def _outside(covered: str, length: int) -> list[list[int]]:
    """The runs of positions that a range such as "16024-576; 2092" leaves out."""
    inside: set[int] = set()
    for part in re.sub(r"\s*-\s*", "-", covered).replace(";", " ").split():
        found = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (-1, -1)
        if not 0 <= min(first, last) <= max(first, last) <= length:
            raise ValueError(
                f"{part[:40]!r} is not a range of the rCRS; the columns of an .hsd file are a "
                f"name, a range within 1-{length}, a haplogroup and variants, with tabs between."
            )
        inside.update(range(first, last + 1 if first <= last else length + 1))
        inside.update(range(1, last + 1) if first > last else ())  # the genome is a circle
    return runs(set(range(1, length + 1)) - inside) if inside else []


def _rows(lines: Iterable[str]) -> Iterator[list[str]]:
    """The cells of each line, from the first that is no title or comment."""
    text = (x for x in lines if x.strip("\t\n ,;") and (x[0] != "#" or "\t" in x.strip()))
    first = next((line for line in text if re.search("[\t,;]", line.strip("\t\n ,;"))), "")
    separator = "\t" if "\t" in first else max(",;", key=first.count)
    for row in csv.reader(chain([first], text), delimiter=separator, strict=True):
        if row:
            yield [cell.strip() for cell in row]


def _quality(cell: str) -> float:
    try:
        return float("nan" if cell in ("", "NA") else cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"the quality {cell[:40]!r} is not a number; export it again.") from None


def read(lines: Iterable[str], sequence: str) -> Iterator[tuple[dict[str, Any], list[Change]]]:
    """Each sample's facts and changes. A refusal is about the last line that was taken."""
    header: list[str] = []
    report = False
    for row in _rows(lines):
        keys = [_COLUMNS.get(cell.lstrip("#").lower(), "") for cell in row]
        if "name" in keys and {"range", "haplogroup", "variants"} & set(keys):
            header, report = keys, bool({"quality", "rank", "variants"} & set(keys))
            if report and "variants" not in keys:
                raise ValueError(
                    "the report has no Input_Sample column, which lists the variants; run "
                    "Haplogrep again with --extend-report."
                )
            continue
        if report:
            if len(row) < len(header) - 1 or any(row[len(header) + 1 :]):
                raise ValueError(
                    f"it has {len(row)} cells under a header of {len(header)}; export the report "
                    "again."
                )
            row = row[1:] if len(row) > len(header) and row[-1] else row  # R's row names
            cells = dict(zip(header, row, strict=False))
            if cells.get("rank", "1").isdecimal() and int(cells.get("rank", 1)) > 1:
                continue  # with --hits, a sample has a row for each of its next best haplogroups
        else:
            shifted = re.fullmatch(r"\d+(\.\d+)?[A-Za-z]+( .*)?", "".join(row[2:3]))
            if shifted or not any(row[1:2] + row[3:]):
                raise ValueError(
                    "it is not a VCF, a Haplogrep report or an .hsd profile; a profile has a name, "
                    "a range, a haplogroup or ?, and the variants, with tabs between."
                )
            cells = {"name": row[0], "range": row[1], "variants": " ".join(row[3:])}
            cells["haplogroup"] = "".join(row[2:3]).strip("?")
        facts = {
            "name": cells["name"],
            "haplogroup": cells.get("haplogroup", ""),
            "quality": _quality(cells.get("quality", "")),
            "outside": _outside(cells.get("range", ""), len(sequence)),
        }
        words = cells.get("variants", "").removeprefix("NA").split()
        yield facts, [change for word in words for change in _changes(word, len(sequence))]

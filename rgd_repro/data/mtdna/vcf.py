"""The mitochondrial calls of a VCF file.

Nearly every call in a panel is the reference, so NumPy finds the others and only those are parsed.
"""

import re
from collections.abc import Iterable
from functools import cache, partial

import numpy as np

from rgd_repro.data.mtdna.changes import GAP, MISSING, Change, differences

HOMOPLASMY = 0.9
"""The allele fraction from which a mixed call is a variant, as in Haplogrep."""

_CONTIG = re.compile(r"(chr)?(M|MT|26)|.*(NC_012920|J01415|rCRS|RSRS|mito).*", re.IGNORECASE)
_REMEDY = "call the variants against the rCRS (NC_012920, the chrM of GRCh38)."


def _not_reference(calls: str, samples: int) -> Iterable[tuple[int, int, int]]:
    """The sample, start and end of each call whose genotype is not 0, 0/0 or 0|0."""
    text = np.frombuffer(f"\t{calls}\t\t\t\t".encode("ascii", "replace"), np.uint8)
    tabs = np.flatnonzero(text[:-3] == 9)
    if len(tabs) != samples + 1:
        raise ValueError(
            f"it has {len(tabs) - 1} calls for {samples} samples; copy the file again."
        )
    zero, ends = text == 48, (text == 9) | (text == 58)
    plain = zero[1:-3] & (ends[2:-2] | (zero[3:-1] & ends[4:]))
    others = np.flatnonzero(~plain[tabs[:-1]])
    return zip(others.tolist(), tabs[others].tolist(), (tabs[others + 1] - 1).tolist(), strict=True)


def _chosen(call: str, keys: list[str], alleles: int, counts_reference: bool) -> list[int | None]:
    """The one allele that a call stands for; or else None, and then the alleles of its mixture."""
    fields = dict(zip(keys, call.split(":"), strict=False))
    called = re.split("[/|]", fields["GT"])
    if not all(each == "." or (each.isdecimal() and int(each) < alleles) for each in called):
        raise ValueError(f"{call[:40]!r} is not a genotype of its alleles; copy the file again.")
    present = list(dict.fromkeys(int(each) for each in called if each != "."))
    if len(present) == 1 and "." not in called:
        return [*present]
    shares = [share.strip(".") and float(share) for share in fields.get("AF", "").split(",")]
    if counts_reference or len(shares) == alleles - 1:
        owners = list(range(0 if counts_reference else 1, alleles))
    else:  # mutserve gives one for each allele of the genotype, with or without the reference
        owners = present if len(shares) == len(present) else [each for each in present if each]
    for allele, share in zip(owners, shares, strict=False):
        if allele and allele in present and share and share >= HOMOPLASMY:
            return [allele]
    return [None, *present]


def _changes(
    position: int, alleles: list[str], keys: list[str], counts_reference: bool, call: str
) -> list[Change]:
    def spelt(allele: int | None) -> list[Change]:
        new = alleles[allele or 0]
        if new == GAP:
            return [Change(position + offset, GAP) for offset in range(len(alleles[0]))]
        if new in ("*", "<*>", "<NON_REF>"):  # a deletion that another line gives, or no allele
            return []
        if not new.isalpha():
            raise ValueError(
                f"the allele {new[:40]!r} has no bases; spell it out or remove the line."
            )
        return differences(position, alleles[0], new)

    first, *mixture = _chosen(call, keys, len(alleles), counts_reference)
    if first is not None:
        return spelt(first)
    places = {change.position for allele in mixture for change in spelt(allele)}
    if not any(mixture):  # a no-call
        places = {position + (len(alleles[0]) > 1)}
    return [Change(max(1, place), MISSING) for place in places]


def _check_contig(line: str, length: int) -> None:
    found = re.match(r"##contig=<ID=([^,>]+).*?,length=(\d+)", line)
    if found and _CONTIG.fullmatch(found[1]) and int(found[2]) != length:
        raise ValueError(
            f"{found[1]} has {int(found[2])} bases and the rCRS has {length}, so this is "
            f"another reference, such as hg19; {_REMEDY}"
        )


def _check_bases(position: str, old: str, sequence: str) -> None:
    start = int(position) - 1 if position.isdecimal() else -1
    expected = sequence[start : start + len(old)] if start >= 0 else ""
    if len(old) != len(expected) or any("N" != b != a for a, b in zip(old, expected, strict=True)):
        raise ValueError(
            f"REF is {old[:20]} at {position}, where the rCRS has {expected[:20] or 'no base'}, so "
            f"this is another reference; {_REMEDY}"
        )


def read(lines: Iterable[str], sequence: str) -> tuple[list[str], list[list[Change]]]:
    """The samples' names and changes. A refusal is about the last line that was taken."""
    names: list[str] = []
    changes: list[list[Change]] = []
    counts_reference = seen = False
    for line in lines:
        if line.startswith("#CHROM"):
            if names:
                raise ValueError("it is a second header; join files with `bcftools merge`.")
            names = line.rstrip().split("\t")[9:]
            changes = [[] for _ in names]
        elif line.startswith("#"):
            _check_contig(line, len(sequence))
            counts_reference |= line.startswith("##FORMAT=<ID=AF,Number=R")
        elif line.strip():
            contig, *fields = line.rstrip().split("\t", 9)
            if not names or len(fields) < 9 or not fields[7].startswith("GT"):
                raise ValueError(
                    "it has no genotypes; give a VCF with a #CHROM line, tabs between columns, "
                    "FORMAT GT and a column for each sample."
                )
            if not _CONTIG.fullmatch(contig):
                continue
            position, _, old, new, *_, keys = (field.upper() for field in fields[:8])
            _check_bases(position, old, sequence)
            alleles, calls, seen = [old, *new.split(",")], fields[8], True
            parse = cache(
                partial(_changes, int(position), alleles, keys.split(":"), counts_reference)
            )
            for sample, start, end in _not_reference(calls, len(names)):
                changes[sample] += parse(calls[start:end])
    if not seen:
        raise ValueError("the file ends with no call on MT or chrM; give mitochondrial calls.")
    return names, changes

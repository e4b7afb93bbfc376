"""How a genome differs from a reference, and the one spelling of each difference.

Positions count from 1. Nothing here knows of files, and any reference sequence will do.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from rgd_repro.data.downloads import fetch

DELETED, MISSING = "d", "?"
GAP = "-"
"""An alignment's gap: a deletion, except where it reaches an end of the sequence."""


class Change(NamedTuple):
    """At ``position``: a new base, ``DELETED``, ``GAP`` or ``MISSING``.

    With a ``rank`` from 1 up, ``bases`` are inserted after the position, in the order of the ranks.
    """

    position: int
    bases: str
    rank: int = 0

    def __str__(self) -> str:
        return f"{self.position}{'.1' * bool(self.rank)}{self.bases}"


@cache
def reference(name: str) -> str:
    """The sequence of the "rCRS" or the "RSRS"."""
    return "".join(fetch(f"hmtdna/{name.lower()}.fasta").read_text().splitlines()[1:])


def position_of(variant: str) -> int:
    return int(re.split(r"\D", variant, maxsplit=1)[0])


def differences(position: int, old: str, new: str) -> list[Change]:
    """The changes that turn the bases from ``position`` on into others.

    Where the lengths differ, one gap goes wherever it leaves the fewest substitutions.
    """
    shared = min(len(old), len(new))

    def pairs(cut: int) -> Iterable[tuple[int, int]]:
        yield from zip(range(cut), range(cut), strict=True)
        yield from ((len(old) - back, len(new) - back) for back in range(1, shared - cut + 1))

    cut = next((i for i in range(shared) if old[i] != new[i]), shared)
    if len(old) != len(new) and shared <= 200:
        cut = min(
            range(shared, cut - 1, -1), key=lambda c: sum(old[i] != new[j] for i, j in pairs(c))
        )
    changes = [
        Change(position + i, new[j] if new[j] in "ACGT" else MISSING)
        for i, j in pairs(cut)
        if old[i] != new[j]
    ]
    changes += [Change(position + cut + i, DELETED) for i in range(len(old) - shared)]
    if inserted := new[cut : cut + len(new) - shared]:
        known = set(inserted) <= set("ACGT")
        after = position + cut - 1
        changes.append(Change(after, inserted, 1) if known else Change(max(1, after), MISSING))
    return changes


def runs(positions: Iterable[int]) -> list[list[int]]:
    """The first and last of each run of consecutive positions."""
    found: list[list[int]] = []
    for position in sorted(positions):
        if found and position <= found[-1][1] + 1:
            found[-1][1] = position
        else:
            found.append([position, position])
    return found


def settle(changes: Iterable[Change], sequence: str) -> tuple[list[Change], set[int]]:
    """One genome's variants, with each indel moved to its 3′ end, and its missing positions.

    An insertion slides along the genome's own bases. A deletion stops at its next variant. An N in
    the sequence, as at 3107 in the rCRS, only keeps the numbering, and has no variants.
    """
    bases: dict[int, str] = {}
    inserted: dict[int, str] = {}
    marked: dict[str, set[int]] = {DELETED: set(), GAP: set(), MISSING: set()}
    mixed = set()
    for position, new, rank in sorted(set(changes), key=lambda change: change.rank):
        if rank:
            inserted[position] = inserted.get(position, "") + new
        elif new in marked:
            marked[new].add(position)
        elif bases.setdefault(position, new) != new:  # two bases at once are a mixture
            mixed.add(position)
    deleted, gaps, missing = marked.values()
    missing = missing - set(bases) | mixed  # a call on one line outweighs a no-call on another
    for first, last in runs(gaps | missing) if gaps else ():
        if first == 1 or last == len(sequence):
            missing.update(range(first, last + 1))
    deleted |= gaps - missing
    bases = {at: new for at, new in bases.items() if at not in missing and at not in deleted}
    bases = {at: new for at, new in bases.items() if sequence[at - 1] not in (new, "N")}

    def base(position: int) -> str:
        """The N stands for a second copy of the base before it, which no genome has."""
        own = bases.get(position, sequence[position - 1 : position])
        return sequence[position - 2] if own == "N" else own

    for first, last in reversed(runs(deleted)):
        deleted.difference_update(range(first, last + 1))
        while last < len(sequence):
            if last + 1 in deleted:  # two deletions meet, and go on as one
                last += 1
                deleted.remove(last)
            elif base(first) == base(last + 1) and not (last + 1 in bases or last in inserted):
                first, last = first + 1, last + 1
            else:
                break
        deleted.update(range(first, last + 1))
    for after in sorted(inserted, reverse=True):
        new = inserted.pop(after)
        while new[0] == base(after + 1) and after + 1 not in deleted:
            after, new = after + 1, new[1:] + new[0]
            new += inserted.pop(after, "")
        inserted[after] = new
    variants = [Change(at, new) for at, new in bases.items()]
    variants += [Change(at, DELETED) for at in deleted if sequence[at - 1] != "N"]
    variants += [Change(at, new, 1) for at, new in inserted.items()]
    return variants, {at for at in missing - deleted if sequence[at - 1] != "N"}

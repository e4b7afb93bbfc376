"""``read_variants``: a VCF, a Haplogrep report or an .hsd file, as a sparse table of 0 and 1."""

import csv
import gzip
import warnings
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from rgd_repro.data.mtdna import profiles, vcf
from rgd_repro.data.mtdna.changes import Change, position_of, reference, runs, settle

MOST_BYTES = 2**34  # of text, after any gzip
MOST_LINE = 2**26
MOST_SAMPLES = 10**6


class _Lines:
    """A file's lines, counted, and within the limits."""

    def __init__(self, file: Any) -> None:
        self.file, self.number, self.size = file, 0, 0

    def __iter__(self) -> Iterator[str]:
        while line := self.file.readline(MOST_LINE):
            self.number, self.size = self.number + 1, self.size + len(line)
            if self.size > MOST_BYTES or len(line) == MOST_LINE:
                raise ValueError(
                    f"it is past the limit of {MOST_BYTES >> 30} GiB, or {MOST_LINE >> 20} MiB a "
                    "line; keep the mitochondrial calls of fewer samples."
                )
            if "\0" in line:
                raise UnicodeError
            yield line


def indicators(genomes: Sequence[Iterable[str]], obs: pd.DataFrame) -> AnnData:
    """A row for each genome and a column for each variant that any has, by position."""
    rows = [set(genome) for genome in genomes]
    names = sorted(set().union(*rows), key=lambda name: (position_of(name), "." in name, name))
    column = {name: number for number, name in enumerate(names)}
    starts = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter((column[name] for row in rows for name in row), "int32")
    ones = np.ones(len(columns), "float32")
    matrix = sparse.csr_matrix((ones, columns, starts), (len(rows), len(names)))
    var = pd.DataFrame({"position": map(position_of, names)}, pd.Index(names, dtype=str), dtype=int)
    return AnnData(matrix.sorted_indices(), obs, var)


def _check_reference(path: Path, changes: list[list[Change]], sequence: str) -> None:
    """A list against another reference names many bases that the rCRS has anyway."""
    same = [c for c in chain(*changes) if not c.rank and c.bases == sequence[c.position - 1]]
    if len(same) > 0.01 * sum(map(len, changes)):
        raise ValueError(
            f"{path} lists {', '.join(map(str, list(dict.fromkeys(same))[:4]))}, which the rCRS "
            "itself has, so it is on another reference, such as the RSRS; run Haplogrep with an "
            "rCRS tree."
        )


def _samples(path: Path, sequence: str) -> tuple[list[dict[str, Any]], list[list[Change]]]:
    with path.open("rb") as file:
        opener: Any = gzip.open if file.read(2) == b"\x1f\x8b" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        counted = _Lines(file)
        try:
            lines = iter(counted)
            first = next((line for line in lines if line.strip()), "")
            if first.startswith(("##", "#CHROM")):
                names, changes = vcf.read(chain([first], lines), sequence)
                return [{"name": name} for name in names], changes
            samples = list(profiles.read(chain([first], lines), sequence))
        except UnicodeError:
            raise ValueError(
                f"{path} is not UTF-8 text; save it as that, or turn a BCF "
                "into a VCF with `bcftools view`."
            ) from None
        except EOFError, zlib.error, gzip.BadGzipFile:
            raise ValueError(f"{path} is cut short or damaged; copy it again.") from None
        except csv.Error:
            raise ValueError(f"{path}, line {counted.number}: a quote is open; close it.") from None
        except ValueError as error:
            raise ValueError(f"{path}, line {counted.number}: {error}") from None
    changes = [own for _, own in samples]
    _check_reference(path, changes, sequence)
    return [facts for facts, _ in samples], changes


def read_against(path: Path, sequence: str) -> AnnData:
    facts, changes = _samples(path, sequence)
    if not 0 < len(facts) <= MOST_SAMPLES:
        raise ValueError(
            f"{path} has {len(facts):,} samples; give a VCF, a Haplogrep report or an .hsd "
            f"file, with up to {MOST_SAMPLES:,}."
        )
    name, count = Counter(each["name"] for each in facts).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{path} has the sample {name!r} {count} times; give each its own name.")
    genomes, spelt = [], cache(str)  # one string for all the genomes that share a variant
    for own, found in zip(facts, changes, strict=True):
        variants, missing = settle(found, sequence)
        genomes.append(list(map(spelt, variants)))
        outside = own.pop("outside", [])
        unread = sorted([*outside, *runs(missing)])
        own["unread"] = " ".join(f"{a}-{b}" if a < b else str(a) for a, b in unread)
        own["missing"], own["partial"] = len(missing), bool(outside)
    obs = pd.DataFrame(facts).set_index("name").rename_axis(None)
    if "quality" in obs and obs["quality"].isna().all():
        del obs["quality"]
    if "haplogroup" in obs and not obs["haplogroup"].any():
        del obs["haplogroup"]
    if obs["missing"].any():
        warnings.warn(
            f"{path} has {obs['missing'].sum():,} missing calls (no-calls or heteroplasmies) in "
            f"{np.count_nonzero(obs['missing']):,} samples. They are 0; obs['unread'] lists them.",
            stacklevel=3,
        )
    if partial := obs.pop("partial").sum():
        warnings.warn(
            f"{path} has {partial:,} samples that cover only part of the genome. The rest is 0; "
            "obs['unread'] lists it.",
            stacklevel=3,
        )
    return indicators(genomes, obs)


def read_variants(path: str | Path) -> AnnData:
    """Mitochondrial genomes from a VCF, Haplogrep extended report or .hsd file, gzipped or not.

    ``X`` is sparse, with 1 where a sample has a variant. ``var_names`` are such as "263G", "523d"
    and "309.1CC": against the rCRS, with indels at their 3′ end. No filter is applied.

    A no-call is not a variant, and nor is a heteroplasmy unless its ``AF`` is at least 0.9.
    ``obs["missing"]`` counts those, and ``obs["unread"]`` lists them with any range that was not
    sequenced. ``obs`` also has ``haplogroup`` and ``quality``, if the file does.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise ValueError(f"there is no file {path}; check the path.")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(
            f"{path} is over {MOST_BYTES >> 30} GiB; keep only its mitochondrial calls."
        )
    return read_against(path, reference("rCRS"))

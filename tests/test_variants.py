import gzip
import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, needs_data

from rgd_repro import read_variants
from rgd_repro.data.mtdna import reader
from rgd_repro.data.mtdna.changes import DELETED, differences, settle

FILES = ROOT / "tests/inputs/variants"
EXPECTED = pd.read_csv(FILES / "expected.tsv", sep="\t", index_col=0).fillna("")
MISSING = pd.read_csv(FILES / "expected_missing.tsv", sep="\t")

#           1234567890123456789012345
INVENTED = "GATCCCTCCGACACAGTTCNAGGTA"
HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tone\n"


def listed(genomes):
    rows = zip(genomes.obs_names, genomes.X, strict=True)
    return {name: " ".join(genomes.var_names[row.indices]) for name, row in rows}


@pytest.fixture
def invented(tmp_path):
    def read(text):
        (path := tmp_path / "genomes.txt").write_bytes(text.encode())
        with warnings.catch_warnings(action="ignore"):
            return reader.read_against(path, INVENTED)

    return read


def vcf(*records):
    """From records such as "3 T C 1", with GT:AF for the format."""
    parts = (record.split() for record in records)
    return HEADER + "".join(f"MT\t{p}\t.\t{r}\t{a}\t.\t.\t.\tGT:AF\t{c}\n" for p, r, a, c in parts)


@pytest.mark.parametrize(
    ("records", "variants", "unread"),
    [
        (["3 T TC 1"], "6.1C", ""),
        (["3 T TC 1", "7 T C 1/1"], "7C 9.1C", ""),
        (["10 GAC G 1|1"], "14d 15d", ""),
        (["10 G GAC 1"], "15.1CA", ""),
        (["2 ATCC GTCT,ACCC 2"], "3C", ""),
        (["2 ATCCCT GTCCT 1"], "2G 6d", ""),
        (["19 CN C 1"], "", ""),
        (["19 C - 1", "20 N C 1"], "", ""),
        (["1 G - 1", "2 A . .", "3 T - 1", "11 A - 1", "12 C - 1"], "14d 15d", "1-3"),
        (["3 T C 0/1:0.9"], "3C", ""),
        (["3 T C 0/1:0.89"], "", "3"),
        (["3 T C,G 1/2:0.05,0.95"], "3G", ""),
        (["3 T A,C,G 3/0:0.95"], "3G", ""),
        (["3 T C 1/0:0.98,0.02"], "3C", ""),
        (["3 T C ./1"], "", "3"),
        (["3 T C,<NON_REF> 1/1", "4 C <NON_REF> 0/0"], "3C", ""),
        (["3 T C 1", "3 T G ."], "3C", ""),
        (["3 t c 1", "3 T G 1"], "", "3"),
        (["3 T TC 0/1:0.5"], "", "3"),
    ],
)
def test_calls_on_an_invented_sequence(invented, records, variants, unread):
    genomes = invented(vcf(*records))
    assert listed(genomes) == {"one": variants} and genomes.obs["unread"].item() == unread


def spelt_out(changes, sequence):
    bases = [[base] for base in " " + sequence]
    for position, new, rank in changes:
        if rank:
            bases[position].append(new)
        else:
            bases[position][0] = "" if new == DELETED else new
    return "".join(map("".join, bases)).strip()


def test_every_spelling_of_an_indel_settles_to_one_that_keeps_the_sequence():
    random = np.random.default_rng(0)
    for _ in range(300):
        old = "G" + "".join(random.choice(list("AC"), 14)) + "T"
        at, size = random.integers(1, 12), random.integers(1, 4)
        new = old[:at] + old[at + size :]
        old, new = (old, new) if random.random() < 0.5 else (new, old)
        settled = set()
        for start in range(len(old)):
            for end in range(start + 1, len(old) + 1):
                middle = new[start : len(new) - (len(old) - end)]
                if old[:start] + middle + old[end:] == new:
                    changes = differences(start + 1, old[start:end], middle)
                    settled.add(frozenset(settle(changes, old)[0]))
        assert len(settled) == 1 and spelt_out(settled.pop(), old) == new


def test_settling_several_changes_keeps_the_sequence():
    random = np.random.default_rng(1)
    for _ in range(500):
        old, changes = "".join(random.choice(list("AC"), 24)), []
        for start in range(0, 24, 4):
            new = "".join(random.choice(list("AC"), random.integers(1, 6)))
            changes += differences(start + 1, old[start : start + 4], old[start] + new)
        assert spelt_out(settle(changes, old)[0], old) == spelt_out(changes, old)


REPORT = "SampleID\tHaplogroup\tRank\tQuality\tRange\tInput_Sample\n"


@pytest.mark.parametrize(
    "text",
    [
        REPORT + "007\tH1\t1\t0.9\t1-25\t3C 11d 12d\n007\tH2\t2\t0.8\t1-25\t3C 11d 12d\n",
        '"",' + REPORT.replace("\t", ",") + '"1","007","H1",1,0.9,"1-25","3C 14d 15d"\n',
        REPORT + "1\t007\tH1\t1\t0.9\t1-25\t3C 14d 15d\n",
        "\ufeff" + REPORT.replace("\t", ";") + "007;H1;1;0,9;1-25;3C 14d 15d\r\n;;;;;\r\n",
        "ID\tRange\tHaplogroup\tPolymorphisms\n007\t1-25\tH1\tT3C 14-15del\n",
        "My report\t\t\r" + REPORT + "007\tH1\t1\t9e-1\t1-25\t3C 14d 15d\r",
        "# profiles\n007\t1-25;\tH1\t3C\t14DEL\t15-\t20d",
    ],
)
def test_profiles_as_people_save_them(invented, text):
    genomes = invented(text)
    assert listed(genomes) == {"007": "3C 14d 15d"} and genomes.obs["haplogroup"].item() == "H1"


def test_a_range_may_run_round_the_circle(invented):
    assert invented("a\t21-5; 9\t?\t3C\t4N\n").obs["unread"].item() == "4 6-8 10-20"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (vcf("3 A C 1"), "line 3.*another reference"),
        (vcf("26 A C 1"), "another reference"),
        ("##contig=<ID=chrM,length=27>\n" + vcf("3 T C 1"), "27 bases"),
        ("a\t1-25\t?\t3T\t4A\n", "3T.*another reference"),
        (vcf("3 T C 2"), "not a genotype"),
        (vcf("3 T <DEL> 1"), "no bases"),
        (vcf("3 T C 1").replace("MT", "chr1"), "no call on MT"),
        (vcf("3 T C 1").replace("one", "one\ttwo"), "1 calls for 2"),
        (vcf("3 T C 1").replace("\t", " "), "no genotypes"),
        ("a\t1-25\t?\t3C\na\t1-25\t?\t3G\n", "'a' 2 times"),
        ("a\t1-25\t?\t26C\n", "'26C' is not a variant"),
        ("a\t1-25\t3C\t4A\n", "a haplogroup or"),
        (">a\nGATC\n", "give a VCF"),
        ("", "0 samples"),
    ],
)
def test_refusals(invented, text, cause):
    with pytest.raises(ValueError, match=f"genomes.txt.*{cause}"):
        invented(text)


def test_gzip_is_read_and_its_damage_and_size_are_refused(tmp_path, monkeypatch):
    packed = gzip.compress(vcf("3 T C 1").encode())
    (path := tmp_path / "panel.vcf.gz").write_bytes(packed)
    assert listed(reader.read_against(path, INVENTED)) == {"one": "3C"}
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="limit"):
        patch.setattr(reader, "MOST_BYTES", 80)
        reader.read_against(path, INVENTED)
    path.write_bytes(packed[:-12])
    with pytest.raises(ValueError, match="cut short"):
        reader.read_against(path, INVENTED)


@needs_data
@pytest.mark.parametrize(
    "name", sorted(p.name for p in FILES.iterdir() if not re.match("expected|not_", p.name))
)
def test_files_that_hold_the_clean_genomes(name):
    with warnings.catch_warnings(record=True, action="always") as caught:
        genomes = read_variants(FILES / name)
    assert listed(genomes) == dict(EXPECTED["variants"])
    gaps = MISSING[[name.startswith(files[:-1]) for files in MISSING["files"]]]
    unread = genomes.obs["unread"]
    assert dict(unread[unread != ""]) == dict(zip(gaps["sample"], gaps["positions"], strict=True))
    assert ["3 missing calls" in str(each.message) for each in caught] == [True] * bool(len(gaps))
    expected = list(EXPECTED["haplogroup"]) if name.endswith(".txt") else []
    assert list(genomes.obs.get("haplogroup", [])) == expected


@needs_data
def test_a_report_without_variants_is_refused():
    with pytest.raises(ValueError, match=r"Input_Sample.*--extend-report"):
        read_variants(FILES / "not_extended.txt")


@cache
def longer_alleles(path):
    """Each position and base of the ALT alleles that replace several bases."""
    records = (line.split("\t", 5) for line in path.read_text().splitlines() if line[0] != "#")
    alleles = ((int(r[1]), new) for r in records if len(r[3]) > 1 for new in r[4].split(","))
    return {pair for start, new in alleles for pair in enumerate(new, start)}


@needs_data
@pytest.mark.filterwarnings("ignore:.*(missing calls|only part)")
def test_real_files_are_read_whole_and_a_vcf_agrees_with_haplogreps_report(real):
    names = ("1000genomes_haplogrep_extended.txt", "haplogrep3_example_wgs.vcf")
    names += ("haplogrep3_example.hsd", "haplogrep3_report.txt")
    report, calls, *others = (listed(read_variants(real / "hmtdna" / name)) for name in names)
    assert list(map(len, (report, calls, *others))) == [2534, 50, 120, 5]
    for name, variants in calls.items():  # the report lacks some from alleles of several bases
        extra = set(variants.split()) - set(report[name].split())
        assert set(variants.split()) - extra == set(report[name].split())
        assert extra <= {f"{at}{base}" for at, base in longer_alleles(real / "hmtdna" / names[1])}

"""Real data: where each file is published, its hash, and where it is kept on this machine."""

import os
from pathlib import Path

import pooch
import requests

AUTHORS = (
    "https://raw.githubusercontent.com/yhsure/riemannian-generative-decoder/"
    "2be25a8d76b7e623940ec1611b568557502b8a68/data"
)
_PLATES = (
    "https://raw.githubusercontent.com/GPlates/pygplates-tutorials/"
    "d51f05d73af5088efb6334aef662ea5ebd7ee9d0/data/Global_EarthByte_230-0Ma_GK07_AREPS"
)
_EVENTS = (
    "https://raw.githubusercontent.com/oxcsml/riemannian-score-sde/"
    "b35b739464ca8264e418e400301f5f45cb7a16b3/data"
)
_RNA = (
    "https://raw.githubusercontent.com/vislearn/FFF/"
    "02db8ec7e1a8cf87bd311893e1a24f4b0eb646d8/fff/data"
)
_PANEL = (
    "https://raw.githubusercontent.com/sjfandrews/MitoImputePrep/"
    "dfb55d372059c36dc760c41137c5a1e89dccb9c5"
)
_ALIGNMENT = "McInerney_Master_Alignment_July18_2018"
_PHYLOTREE = (
    "https://raw.githubusercontent.com/genepi/phylotree-rsrs-17/"
    "9ba7f9f67c023a210de592b89f188508b781d01a/src"
)

FILES: dict[str, tuple[str, str | None]] = {
    "branching/tensordataset.pt": (
        f"{AUTHORS}/branchingdiffusion/tensordataset.pt",
        "e03fa40a2352bc7ad8dfd52718d1a58dd0827dc34b0f1862f26f7f92ba1bf1d9",
    ),
    "cell_cycle/QuickGO-annotations-human.tsv": (
        f"{AUTHORS}/cellcycle/QuickGO-annotations-human.tsv",
        "0fdb98aee2194dbf310fa920d72adcc733604cb9e674c039331f73e13b4af5aa",
    ),
    "cell_cycle/sce_top101genes.rda": (
        "https://raw.githubusercontent.com/jhsiao999/peco/"
        "0cbccde35e41cbc4831abbc7453425ce68b568e9/data/sce_top101genes.rda",
        "ff5b90c7b2982a530f99a860c2f10ad74da8303e0e623a918f25d691786264f7",
    ),
    "hmtdna/genbank_44299.vcf.gz": (
        f"{_PANEL}/DerivedData/ReferencePanel_v2_OLD/{_ALIGNMENT}_ambig2missing.vcf.gz",
        "b5879c90fe559e58f816668d5df73a12fc01864ba7a580e63d6954fd4af5dea5",
    ),
    "hmtdna/genbank_44299_haplogrep.txt": (
        f"{_PANEL}/DerivedData/MasterAlignment/{_ALIGNMENT}_ambigANDgap2missing_HaploGrep.txt",
        "55808841261e54f165cba7cbb83254be7bd75d01bc827b97873e4c00c0bfd70d",
    ),
    "hmtdna/genbank_44299_countries.csv": (
        f"{_PANEL}/metadata/seq_country_list_44299.csv",
        "d73eeae6ae4c27af49d7316b40b29ab8ea0b31a23a064f2d08153dd3963975f5",
    ),
    "hmtdna/phylotree_rsrs_17.xml": (
        f"{_PHYLOTREE}/tree.xml",
        "6f517e79d3148abee3cb670017caa919f507d531d0493b6bd7f3f83140294de8",
    ),
    "hmtdna/rsrs.fasta": (
        f"{_PHYLOTREE}/rsrs.fasta",
        "56402d7344cc3986cb415edcbca86f9f44e5824939e1b49a3fb4a2140cc8f1eb",
    ),
    "hmtdna/rcrs.fasta": (
        "https://raw.githubusercontent.com/genepi/phylotree-fu-rcrs/"
        "31f94588e2cb0fae9023a49cbfb175f6b15eb8e7/src/rcrs.fasta",
        "d166066fe1de9ea37680965c96bfbf07858527269d85c3ca62c78926b2456844",
    ),
    "earth/rotations_230-0Ma.rot": (
        f"{_PLATES}.rot",
        "f9c168d68f181bb2ff6b4ca969629b99108d44b80a5dbe7624c68a61433551a7",
    ),
    "earth/coastlines_230-0Ma.gpmlz": (
        f"{_PLATES}_Coastlines.gpmlz",
        "4116d7a6de52de3c4f886b80548fb6cbe4655ac58e34c687773a7202754f0302",
    ),
    "earth/volcano.csv": (
        f"{_EVENTS}/volerup.csv",
        "f7bbaf32a412f5fe82350f48e0c55100be260803969c16557343f687fd0593fc",
    ),
    "earth/earthquake.csv": (
        f"{_EVENTS}/quakes_all.csv",
        "3e5e1a10fb2faf1899106264289334037d039f00f5265d13dad388a93d8ff2f7",
    ),
    "earth/flood.csv": (
        f"{_EVENTS}/flood.csv",
        "ffb1e3182c3053afcdeceec4727c262a29da10255d20747c08144da5b0963486",
    ),
    "earth/fire.csv": (
        f"{_EVENTS}/fire.csv",
        "c5c6c9490b1d8c58ba9eb78d9e2f82d1c1e62694ca5cff917c54600d3d83f459",
    ),
    "torus/rna_torsions.tsv": (
        f"{_RNA}/raw_data/torus/rna.tsv",
        "189183ca25bd45c8a7578d3c1cd8a555b5139bb1ab0ac1a0bd25672be19badf7",
    ),
}

ON_REQUEST: dict[str, tuple[str, str | None]] = {
    "cell_cycle/fibroblasts.h5ad": (
        "https://zenodo.org/records/4719436/files/"
        "velocity_anndata_human_fibroblast_DeepCycle_ISMARA.h5ad?download=1",
        None,
    ),
    "hmtdna/rcrs.pkl": (f"{AUTHORS}/hmtDNA/rcrs.pkl", None),
    "hmtdna/rsrs.pkl": (f"{AUTHORS}/hmtDNA/rsrs.pkl", None),
}
"""The paper's own cells and genomes, fetched only by a run on them. Their loaders check them."""


def fetch(name: str) -> Path:
    """A checked copy of a file: from ``RGD_REPRO_DATA`` if that is set, else from the cache."""
    url, sha256 = (FILES | ON_REQUEST)[name]
    if folder := os.environ.get("RGD_REPRO_DATA"):
        path = Path(folder).expanduser() / name
        if not path.is_file() or (sha256 and pooch.file_hash(str(path)) != sha256):
            fault = (
                "is not the published file (its hash differs)" if path.is_file() else "is missing"
            )
            raise ValueError(
                f"{path} {fault}; put {url} there, or unset RGD_REPRO_DATA and run "
                "`rgd-repro fetch`."
            )
        return path
    cache = pooch.os_cache("rgd-repro") / name
    try:
        return Path(pooch.retrieve(url, sha256, cache.name, cache.parent))
    except ValueError:
        fault = f"the download of {url} has the wrong hash"
    except requests.RequestException as error:
        fault = f"could not download {url} ({type(error).__name__})"
    raise ValueError(
        f"{fault}; try again online, save the file yourself as {cache}, or set "
        f"RGD_REPRO_DATA to a folder that holds {name}."
    )

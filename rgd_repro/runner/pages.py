"""The Sphinx extension that puts stored datasets into the book's pages.

A source is a published profile, of the experiment that the page is named after; ``published``,
for the models of both; or one of ``SPEEDS``, for a benchmark.

- ``{result} SOURCE PANEL [EXPERIMENT]`` shows a figure or table.
- ``{value}`SOURCE VARIABLE dim=label``` gives a number: the mean over what is left unselected.
  A last word such as ``:.1%`` gives a format.
- ``{your-runs}`` shows every result in the reader's ``runs/``.
"""

import hashlib
import json
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import xarray as xr
from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective, SphinxRole
from sphinx.writers.html5 import HTML5Translator

from rgd_repro.data.papers import reported
from rgd_repro.experiments import NAMES
from rgd_repro.plots.panels import Panel, panels_of
from rgd_repro.plots.speed import SPEEDS
from rgd_repro.runner import storage

_BRIEF = ("origin", "scores", "points_scores")
"""The panels that an earlier run keeps."""


@cache
def _source(book: Path, name: str, experiment: str) -> xr.Dataset:
    if name == "reported":
        return reported(experiment).sel(statistic="mean")
    if name == "published":
        both = [_source(book, profile, experiment) for profile in ("paper", "best")]
        scores = [
            each[[k for k, v in each.items() if {"model", "seed"} <= set(v.dims)]] for each in both
        ]
        data = json.loads(both[1].attrs["parameters"]).get("data")
        return (
            xr.concat(scores, "model", join="outer")
            .assign({k: v for k, v in both[1].items() if "model" not in v.dims})
            .drop_attrs()
            .assign_attrs(experiment=experiment, parameters=json.dumps({"data": data}))
        )
    return storage.read(_path(book, name, experiment))


def _path(book: Path, name: str, experiment: str) -> Path:
    return book / "results" / (f"{name}.nc" if name in SPEEDS else f"{name}/{experiment}.nc")


class _Embedding(SphinxDirective):
    def publish(self, content: bytes, name: str) -> str:
        """Put a file among the built pages, and give its address."""
        address = f"_results/{hashlib.sha256(content).hexdigest()[:16]}/{name}"
        path = Path(self.env.app.outdir) / address
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return address

    def show(self, panel: Panel, result: xr.Dataset) -> nodes.Node:
        html = panel.render(result).html(lambda png: self.publish(png, "figure.png"))
        return nodes.raw("", html, format="html")

    def download(self, path: Path, stem: str, label: str) -> nodes.Node:
        address = self.publish(path.read_bytes(), stem + path.suffix)
        link = f'<p><a href="{address}" download>{escape(label)}</a></p>'
        return nodes.raw("", link, format="html")


class Result(_Embedding):
    required_arguments, optional_arguments = 2, 1

    def run(self) -> list[nodes.Node]:
        name, panel, experiment = [*self.arguments, self.env.docname][:3]
        book = Path(self.env.srcdir)
        if panel == "download":
            label = f"Download the {name} dataset (netCDF)"
            return [self.download(_path(book, name, experiment), f"{experiment}-{name}", label)]
        panels = {"table": SPEEDS[name]} if name in SPEEDS else panels_of(experiment)
        return [self.show(panels[panel], _source(book, name, experiment))]


class YourRuns(_Embedding):
    def run(self) -> list[nodes.Node]:
        paths = [*sorted(Path("runs").glob("*.nc")), *sorted(Path("runs/earlier").glob("*.nc"))]
        sections = [self.section(path, f"run-{number}") for number, path in enumerate(paths, 1)]
        return sections or [nodes.paragraph(text="There is no result in runs/ yet.")]

    def section(self, path: Path, anchor: str) -> nodes.Node:
        section = nodes.section(
            "", nodes.title("", "", nodes.literal(text=path.as_posix())), ids=[anchor]
        )
        try:
            result = storage.read(path)
        except ValueError as error:
            section += nodes.paragraph(text=str(error))
            return section
        experiment = result.attrs.get("experiment")
        if experiment not in NAMES:
            section += nodes.paragraph(text="This release does not have that experiment.")
            return section
        for name, panel in panels_of(experiment).items():
            if panel.suits(result) and (path.parent.name == "runs" or name in _BRIEF):
                section += self.show(panel, result)
        for file, kind in ((path, "dataset"), (path.with_suffix(".ipynb"), "notebook")):
            if file.exists():
                section += self.download(file, experiment, f"Download this run's {kind}")
        return section


class Value(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        text, _, layout = self.text.partition(" :")
        name, variable, *choices = text.split()
        values = _source(Path(self.env.srcdir), name, self.env.docname)[variable]
        for dim, label in (choice.split("=") for choice in choices):
            values = values.sel({dim: label if values[dim].dtype.kind in "UO" else float(label)})
        number = float(values.mean(skipna=False))
        if number != number:
            raise ValueError(f"{self.text} is NaN: a model diverged, so the text needs rewriting.")
        usual = f".{3 if abs(number) < 0.1 else 2 if abs(number) < 2 else 1}f"
        return [nodes.Text(format(number, layout or usual))], []


def _mathml(translator: HTML5Translator, node: nodes.Element) -> None:
    """Browsers draw MathML themselves, so the formulas need no script and no network."""
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    translator.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("result", Result)
    app.add_directive("your-runs", YourRuns)
    app.add_role("value", Value())
    app.add_html_math_renderer("mathml", (_mathml, None), (_mathml, None))
    return {"parallel_read_safe": True}

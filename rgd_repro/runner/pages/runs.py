"""The directives that show a reader's runs. Each panel's title says that it is theirs."""

from dataclasses import replace
from pathlib import Path

import xarray as xr
from docutils import nodes

from rgd_repro.experiments import NAMES
from rgd_repro.plots.panels import changes, panels_of
from rgd_repro.runner import storage
from rgd_repro.runner.pages.embedding import Embedding

RUNS = Path("runs")
_SCORES = ("scores", "points_scores")


class _Runs(Embedding):
    def panels(self, path: Path, result: xr.Dataset, only: tuple[str, ...]) -> list[nodes.Node]:
        """Those that the result has the data for: the named ones, or else all."""
        experiment = result.attrs["experiment"]
        beside = (path, path.with_suffix(".ipynb"))
        files = {f"{experiment}-yours{file.suffix}": file for file in beside if file.exists()}
        return [
            self.show(replace(panel, title=f"Your run. {panel.title}"), result, files)
            for name, panel in panels_of(experiment).items()
            if panel.suits(result) and (name in only or not only)
        ]


class YourRun(_Runs):
    def run(self) -> list[nodes.Node]:
        path = RUNS / f"{self.env.docname}.nc"
        try:
            result = storage.read(path)
        except ValueError:  # there is none, or the page of all runs gives the reason
            return []
        if result.attrs.get("experiment") != self.env.docname:
            return []
        own = result.attrs
        words = f"Profile: {own['profile']}. Changed parameters: {changes(result)}. {own['data']}"
        box = nodes.admonition(classes=["yours"])
        box += nodes.title(text="Your run, which is not a published result")
        box += [
            nodes.paragraph("", "", nodes.literal(text=words)),
            *self.panels(path, result, _SCORES),
        ]
        return [box]


class YourRuns(_Runs):
    def run(self) -> list[nodes.Node]:
        paths = [*sorted(RUNS.glob("*.nc")), *sorted(RUNS.glob("earlier/*.nc"))]
        sections = [self.section(path, f"run-{number}") for number, path in enumerate(paths, 1)]
        return sections or [nodes.paragraph(text="There is no result in runs/ yet.")]

    def section(self, path: Path, anchor: str) -> nodes.Node:
        title = nodes.title("", "", nodes.literal(text=path.as_posix()))
        section = nodes.section("", title, ids=[anchor])
        try:
            result = storage.read(path)
        except ValueError as error:
            section += nodes.paragraph(text=str(error))
            return section
        if result.attrs.get("experiment") not in NAMES:
            section += nodes.paragraph(text="This release does not have that experiment.")
            return section
        section += self.panels(path, result, () if path.parent == RUNS else ("origin", *_SCORES))
        return section

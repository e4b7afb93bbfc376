"""The directives and the role that show published results."""

import pandas as pd
from docutils import nodes
from sphinx.util.docutils import SphinxRole

from rgd_repro.experiments import NAMES
from rgd_repro.plots import verdicts
from rgd_repro.plots.panels import captioned, origin, panels_of, scrolling
from rgd_repro.runner import published
from rgd_repro.runner.pages.embedding import Embedding, raw


class Result(Embedding):
    required_arguments, optional_arguments = 2, 1

    def run(self) -> list[nodes.Node]:
        source, name, experiment = [*self.arguments, self.env.docname][:3]
        result, files = published.dataset(source, experiment), published.files(source, experiment)
        return [self.show(panels_of(experiment)[name], result, files)]


class Verdicts(Embedding):
    optional_arguments = 1

    def run(self) -> list[nodes.Node]:
        (name,) = self.arguments or [self.env.docname]
        if name == "tally":
            return [self.figure(verdicts.tally(published.dataset), "")]
        if name == "recipes":
            table, caption = verdicts.recipes(published.dataset), verdicts.recipes.__doc__
        else:
            own = [c for each in verdicts.PAPERS.values() for c in each if c.experiment == name]
            table = verdicts.claims(published.dataset, own or verdicts.TABLES[name])
            caption = f'{verdicts.claims.__doc__} <a href="index.html#the-rule">The rule</a>.'
        sources = self.downloads(published.files("reported", name))
        return [self.figure(table, f'{caption} {sources} <a href="origins.html">Our datasets</a>.')]

    def figure(self, table: pd.DataFrame, caption: str) -> nodes.Node:
        return raw(captioned(verdicts.html(table), caption))


class Origins(Embedding):
    def run(self) -> list[nodes.Node]:
        sections: list[nodes.Node] = []
        for name in NAMES:
            both = {key: origin(published.dataset(key, name))[""] for key in published.PROFILES}
            table = pd.DataFrame(both).drop(["Profile", "Changed parameters"])
            html = scrolling(table.to_html(border=0, classes="prose"))
            figure = captioned(html, self.downloads(published.files("published", name)))
            title = nodes.title("", "", nodes.literal(text=name))
            sections.append(nodes.section("", title, raw(figure), ids=[nodes.make_id(name)]))
        return sections


class Value(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        text, _, layout = self.text.partition(" :")
        source, variable, *choices = text.split()
        experiment, _, source = source.rpartition("/")
        values = published.dataset(source, experiment or self.env.docname)[variable]
        for dim, label in (choice.split("=") for choice in choices):
            values = values.sel({dim: label if values[dim].dtype.kind in "UO" else float(label)})
        number = float(values.mean(skipna=False))
        if number != number:
            raise ValueError(f"{self.text} is NaN: a model diverged, so the text needs rewriting.")
        usual = f".{3 if abs(number) < 0.1 else 2 if abs(number) < 2 else 1}f"
        return [nodes.Text(format(number, layout or usual))], []

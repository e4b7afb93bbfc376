"""The Sphinx extension that puts stored datasets into the book's pages.

``runner.published`` lists the sources. The experiment is by default the page's name.

- ``{result} SOURCE PANEL [EXPERIMENT]`` shows a figure or table.
- ``{value}`SOURCE VARIABLE dim=label``` gives a number: the mean over what is left unselected.
  A last word such as ``:.1%`` gives a format, and ``EXPERIMENT/SOURCE`` another experiment.
- ``{verdicts} [TABLE]`` judges the page's claims, or gives a table of the front page.
- ``{origins}`` tells how each published result was made.
- ``{your-runs}`` shows every result of the reader's, and ``{your-run}`` the page's own.
"""

from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

from rgd_repro.runner.pages.results import Origins, Result, Value, Verdicts
from rgd_repro.runner.pages.runs import YourRun, YourRuns


def _mathml(translator: HTML5Translator, node: nodes.Element) -> None:
    """Browsers draw MathML themselves, so the formulas need no script and no network."""
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    translator.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("result", Result)
    app.add_directive("verdicts", Verdicts)
    app.add_directive("origins", Origins)
    app.add_directive("your-run", YourRun)
    app.add_directive("your-runs", YourRuns)
    app.add_role("value", Value())
    app.add_html_math_renderer("mathml", (_mathml, None), (_mathml, None))
    return {"parallel_read_safe": True}

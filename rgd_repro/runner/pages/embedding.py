"""What the directives share: putting pictures and datasets among the built pages."""

import hashlib
from functools import cache
from html import escape
from pathlib import Path

import xarray as xr
from docutils import nodes
from sphinx.util.docutils import SphinxDirective

from rgd_repro.plots.panels import Panel


def raw(html: str) -> nodes.Node:
    return nodes.raw("", html, format="html")


def _publish(pages: Path, content: bytes, name: str) -> str:
    address = f"_results/{hashlib.sha256(content).hexdigest()[:16]}/{name}"
    (pages / address).parent.mkdir(parents=True, exist_ok=True)
    (pages / address).write_bytes(content)
    return address


@cache
def _link(pages: Path, path: Path, name: str) -> str:
    return f'<a href="{_publish(pages, path.read_bytes(), name)}" download>{escape(name)}</a>'


class Embedding(SphinxDirective):
    def downloads(self, files: dict[str, Path]) -> str:
        pages = Path(self.env.app.outdir)
        return f"Download {', '.join(_link(pages, path, name) for name, path in files.items())}."

    def show(self, panel: Panel, result: xr.Dataset, files: dict[str, Path]) -> nodes.Node:
        """A panel, whose caption ends with the files that it is drawn from."""
        pages, rendered = Path(self.env.app.outdir), panel.render(result)
        return raw(
            rendered.html(lambda png: _publish(pages, png, "figure.png"), self.downloads(files))
        )

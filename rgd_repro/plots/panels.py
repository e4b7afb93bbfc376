"""A figure or table with its caption, shown the same way in a notebook and in the book."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from importlib import import_module
from pathlib import Path

import matplotlib as mpl
import pandas as pd
import seaborn as sns
import xarray as xr
from IPython.display import HTML, Image, display
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

THEME = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", font_scale=1.1),
    "axes.prop_cycle": cycler(color=sns.color_palette("colorblind")),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def swept(result: xr.Dataset) -> list[str]:
    return list(json.loads(result.attrs.get("parameters", "{}")).get("sweep", {}))


def page(name: str, data: dict) -> str:
    """One of this folder's HTML pages, with its data as JSON that cannot close the script."""
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return Path(__file__).with_name(name).read_text("utf-8").replace("DATA", text)


def scrolling(table: str) -> str:
    return f'<div class="scroll" tabindex="0">{table}</div>'


def captioned(body: str, caption: str) -> str:
    caption = caption and f"<figcaption>{caption}</figcaption>"
    return f'<figure class="result tex2jax_ignore mathjax_ignore">{body}{caption}</figure>'


def _described(figure: Figure) -> str:
    """What a figure's parts are called, and what their axes show, for readers who cannot see it."""
    plots = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    kinds = {
        "Parts": [axes.get_title() for axes in plots],
        "Across": [figure.get_supxlabel()] * bool(figure.get_supxlabel())
        or [axes.get_xlabel() for axes in plots],
        "Up": [figure.get_supylabel(), *(axes.get_ylabel() for axes in plots)],
    }
    words = {kind: "; ".join(dict.fromkeys(filter(None, own))) for kind, own in kinds.items()}
    return " ".join(" ".join(f"{kind}: {own}." for kind, own in words.items() if own).split())


@dataclass(frozen=True)
class Rendered:
    content: bytes | str | pd.DataFrame  # a PNG, a page of its own, or a table
    title: str
    caption: str
    description: str = ""

    @property
    def alt(self) -> str:
        return f"{self.title}. {self.description or self.caption}"

    def _ipython_display_(self) -> None:
        if isinstance(self.content, bytes):
            display(Image(self.content, alt=self.alt))
        display(HTML(self.html()))

    def html(self, address: Callable[[bytes], str] | None = None, links: str = "") -> str:
        """All is escaped but ``links``. A picture with no ``address`` gives its caption alone."""
        body = ""
        if isinstance(self.content, pd.DataFrame):
            body = scrolling(self.content.to_html(border=0, index_names=False, justify="left"))
        elif isinstance(self.content, str):
            page, title = escape(self.content), escape(self.title)
            size = 'style="width: 100%; height: 520px; border: 0"'
            body = (
                f'<iframe srcdoc="{page}" title="{title}" sandbox="allow-scripts" {size}></iframe>'
            )
        elif address:
            link = address(self.content)
            body = f'<a href="{link}"><img src="{link}" alt="{escape(self.alt)}"></a>'
        return captioned(body, f"<b>{escape(self.title)}.</b> {escape(self.caption)} {links}")


@dataclass(frozen=True)
class Panel:
    """``make`` draws it, and its docstring is the caption. It ``needs`` a variable to exist."""

    title: str
    make: Callable[[xr.Dataset], Figure | bytes | str | pd.DataFrame]
    needs: str | Callable[[xr.Dataset], bool] = "seed"
    whole_sweep: bool = False

    def suits(self, result: xr.Dataset) -> bool:
        return self.needs in result if isinstance(self.needs, str) else self.needs(result)

    def render(self, result: xr.Dataset, dpi: int = 130) -> Rendered:
        caption = " ".join((self.make.__doc__ or "").split())
        if swept(result) and not self.whole_sweep:
            result = result.isel(dict.fromkeys(swept(result), 0))
            point = ", ".join(f"{name} = {result[name].item()}" for name in swept(result))
            caption += f" At the sweep's first point: {point}."
        with mpl.rc_context(THEME):
            made = self.make(result)
            if not isinstance(made, Figure):
                return Rendered(made, self.title, caption)
            png = io.BytesIO()
            made.savefig(
                png, format="png", dpi=dpi, bbox_inches="tight", metadata={"Software": None}
            )
        return Rendered(png.getvalue(), self.title, caption, _described(made))


def changes(result: xr.Dataset) -> str:
    changed = json.loads(result.attrs["changed"])
    return ", ".join(f"{key} = {value}" for key, value in changed.items()) or "none"


def origin(result: xr.Dataset) -> pd.DataFrame:
    """From the dataset's attributes."""
    own = result.attrs
    lines = {
        "Data": own["data"],
        "Profile": own["profile"],
        "Changed parameters": changes(result),
        "Seeds": ", ".join(map(str, result["seed"].values)),
        "Hardware": own["hardware"],
        "Time": f"{own['wall_time_s']:,.0f} s" + " since it was resumed" * bool(own["resumed"]),
        "Commit": own["commit"],
        "Versions": ", ".join(map(" ".join, json.loads(own["versions"]).items())),
    }
    return pd.DataFrame({"": lines})


def panels_of(experiment: str) -> dict[str, Panel]:
    made = Panel("How this result was made", origin, whole_sweep=True)
    return {"origin": made} | import_module(f"rgd_repro.plots.{experiment}").PANELS


def show(result: xr.Dataset, *names: str) -> None:
    """Display panels in a notebook, leaving out those that this result has no data for."""
    for panel in map(panels_of(result.attrs["experiment"]).__getitem__, names):
        if panel.suits(result):
            display(panel.render(result, dpi=80))

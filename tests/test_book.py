"""The book as a reader gets it: from a wheel, in an empty folder, and in an offline browser."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from html import escape
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
import xarray as xr
from helpers import COMMAND, ROOT
from playwright.sync_api import expect, sync_playwright

NAME = "branching_diffusion"
FILE = "it's \"<b>{{x}}$a$ `é`\\.csv"
CHROMIUM = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chrome"))), None)
WIDTHS = {"desktop": 1366, "phone": 375}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, X):
    """After two runs on a file with an awkward name, and the README's commands."""
    top = tmp_path_factory.mktemp("reader")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", top], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(top.glob("*.whl"))).extractall(top / "site")
    (folder := top / "my {folder}").mkdir()
    pd.DataFrame(X).add_prefix("g").rename(index="c{}".format).to_csv(folder / FILE)
    shutil.copy(ROOT / "tests/inputs/expression/dense.h5ad", folder / "cells.h5ad")
    (folder / "runs").mkdir()
    (folder / "runs/stray.nc").write_text("not a result")
    readme = re.findall(r"(?:^|`)rgd-repro ([^`#\n]+)", (ROOT / "README.md").read_text(), re.M)
    own = [["run", "--set", f"data={FILE}", "--set", f"epochs={epochs}"] for epochs in (3, 4)]
    for words in sorted([*own, *map(shlex.split, readme)], key=lambda words: words == ["book"]):
        environment = os.environ | {"PYTHONPATH": str(top / "site")}
        subprocess.run([*COMMAND, *words], cwd=folder, env=environment, check=True)
    return folder


def test_a_readers_file_from_the_wheel_to_the_book(folder):
    result = xr.load_dataset(folder / f"runs/{NAME}.nc")
    assert result.attrs["commit"] == "unknown"  # so the wheel's code ran, and not the checkout's
    assert json.loads(result.attrs["changed"]) == {"data": FILE, "epochs": 4}
    assert result["sample_name"][7] == "c7" and result["latent"].notnull().all()
    earlier = folder / f"runs/earlier/{NAME}-1"
    assert xr.load_dataset(f"{earlier}.nc")["epochs_run"].item() == 3
    assert nbformat.read(f"{earlier}.ipynb", 4).metadata.papermill.parameters["epochs"] == 3
    page = (folder / "_build/html/your_runs.html").read_text()
    assert escape(FILE, quote=False) in page and "<b>{{x}}" not in page
    assert "is not a result of rgd-repro" in page


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no Chromium or Chrome on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(params=WIDTHS)
def visit(request, browser, folder):
    """Opens a page from the disk. Any error in it, or any request that fails, fails the test."""
    size = {"width": WIDTHS[request.param], "height": 800}
    with browser.new_context(viewport=size, offline=True) as context:
        page, faults = context.new_page(), []
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", faults.append)
        page.on("requestfailed", faults.append)

        def go(name, query=""):
            page.goto((folder / "_build/html" / name).as_uri() + query)
            return page

        yield go
    assert not faults


SURVEY = """() => {
  const all = (query) => [...document.querySelectorAll(query)];
  all("article details").forEach((each) => (each.open = true));
  all(".sd-tab-content").forEach((each) => (each.style.display = "block"));
  const article = document.querySelector("article, .bd-search-container").getBoundingClientRect();
  const wide = all("article table").filter((table) =>
    Math.max(table.getBoundingClientRect().right - article.right,
             table.scrollWidth - table.clientWidth) > 2);
  const scrolls = (table) => [table, table.parentElement].some((each) =>
    getComputedStyle(each).overflowX == "auto" && each.getBoundingClientRect().right <= innerWidth);
  const words = (each) => each.textContent.replace(/\\s+/g, " ").slice(0, 80);
  return {
    links: all("a[href]").map((link) => link.href),
    ids: all("[id]").map((each) => each.id),
    faults: [
      ...wide.filter((x) => innerWidth > 1000 || !scrolls(x)).map((x) => "clipped" + words(x)),
      ...all("article img").filter((x) => !x.naturalWidth || x.alt.length < 30).map((x) => x.alt),
      ...all("figure.result:has(img, iframe):not(:has(figcaption))").map((x) => "no caption"),
      ...all("figure.result figcaption:not(:has(a[download]))").map((x) => "no data" + words(x)),
      ...(document.documentElement.scrollWidth > innerWidth ? ["the page is too wide"] : []),
    ],
  };
}"""


def test_every_page_is_whole_and_its_links_lead_somewhere(visit, folder):
    html = folder / "_build/html"
    found = {path: visit(path).evaluate(SURVEY) for path in html.glob("*.html")}
    assert len(found) > 20
    assert not {path.name: own["faults"] for path, own in found.items() if own["faults"]}
    for link in map(urlsplit, {link for own in found.values() for link in own["links"]}):
        if link.scheme == "file":
            path = Path(unquote(link.path))
            assert path.is_file() and path.is_relative_to(html), link
            assert not (link.fragment and path in found) or link.fragment in found[path]["ids"], (
                link
            )


def test_search_and_mathematics_need_no_network(visit):
    results = visit("search.html", "?q=haplogroup").locator("#search-results li a")
    expect(results.filter(has_text="Human mitochondrial DNA")).to_be_visible()
    fraction = visit("flow_method.html").locator("math mfrac").first
    above, below = (part.bounding_box() for part in fraction.locator("> *").all())
    assert above["y"] + above["height"] <= below["y"]


@pytest.mark.parametrize("name", ["continental_drift", "hmtdna"])
def test_the_interactive_figures_answer_a_drag(visit, name):
    page = visit(f"{name}.html")
    page.locator("iframe").first.scroll_into_view_if_needed()  # out of sight, a frame is paused
    canvas = page.frame_locator("iframe").first.locator("canvas")
    before, box = canvas.screenshot(), canvas.bounding_box()
    start = {"x": box["width"] / 2, "y": box["height"] / 2}
    canvas.drag_to(canvas, source_position=start, target_position=start | {"x": start["x"] + 60})
    assert canvas.screenshot() != before


def test_a_readers_run_is_beside_the_published_ones_and_marked(visit):
    box = visit(f"{NAME}.html").locator(".yours")
    for words in ("not a published result", f"data = {FILE}", "epochs = 4"):
        expect(box).to_contain_text(words)
    expect(visit("torus_flows.html").locator(".yours")).to_contain_text("beta = 16")
    expect(visit("sphere_flows.html").locator(".yours")).to_have_count(0)
    titles = visit("your_runs.html").locator("figcaption b").all_inner_texts()
    assert titles and all(title.startswith("Your run.") for title in titles)

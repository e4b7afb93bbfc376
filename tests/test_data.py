import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pytest
from helpers import needs_data
from scipy.spatial.distance import squareform

from rgd_repro.data import branching, downloads
from rgd_repro.data.tables import read_table


@needs_data
def test_the_generator_gives_the_authors_draw():
    ours, theirs = branching.generate(), branching.load("authors", 0)
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-12)
    np.testing.assert_array_equal(ours.node, theirs.node)
    assert [len(rows) for rows in theirs.splits().values()] == [5207, 571, 572]


def test_the_generator_has_the_variances_of_section_3_2():
    tree = branching.generate(3000, 3, 2, sigma=3, decay=2, siblings=40, factor=4)
    nodes = tree.values.reshape(7, 40, -1)
    noise = nodes.var(1, ddof=1).mean(1)  # standardising scales these alike
    np.testing.assert_allclose(noise / noise[0], [1, 0.5, 0.5, 0.25, 0.25, 0.25, 0.25], rtol=0.05)
    wide = branching.generate(3000, 6, 3, siblings=4, factor=4).values.reshape(364, 4, -1)
    step = np.square(wide[1:4].mean(1) - wide[0].mean(0)).mean()
    assert step / wide.var(1, ddof=1).mean() == pytest.approx(4 + 2 / 4, rel=0.1)


def test_true_distances_count_edges_and_splits_share_no_row():
    tree = branching.generate(2, 3, 2, siblings=10)
    apart = squareform(tree.truth(np.array([0, 1, 10, 30, 40, 60])))
    assert apart[3].tolist() == [2, 2, 1, 0, 2, 4] and apart[0, 1] == 0
    assert sorted(np.concatenate(list(tree.splits().values()))) == list(range(70))


CLEAN = "id,x,y,node\na,1.5,-2,r/1\nb,3e-1,4,r\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "node,x,id,y\nr/1,1.5,a,-2\nr,0.3,b,4",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "; "),
        "\n" + CLEAN.replace("\n", ",\n") + ",,,,\n\n",
        CLEAN.replace("id,", ",").replace("node", "Node"),
        CLEAN.replace("id,", "cell,").replace("1.5", '"1.5"'),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    table, nodes = read_table(tmp_path / "t.csv", "node")
    assert table.to_dict() == {"x": {"a": 1.5, "b": 0.3}, "y": {"a": -2, "b": 4}}
    assert nodes == ["r/1", "r"]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "is empty"),
        (b"x,y\n", "no rows"),
        (b"1.5,2\n3,4\n", "names the columns"),
        (b"x,x\n3,4\n", "two columns named 'x'"),
        (b"x,y\n1,2\n\n3,NaN\n", "line 4, column 'y': 'NaN'"),
        (b"x,y\n1,2\n3\n", "line 3, column 'y'"),
        (b"x,y\n1,2\n3,4,5\n", "line 3"),
        (b"x,y\n1,2\n3,4\n1,1\n5,7\n", "line 5 is the total"),
        (b"x,node\n1,a\n3,\n", "line 3: column 'node' is empty"),
        (b"Title,,\nx,y,z\n1,2,3\n", "remove any title"),
        (b"x;y\n1,5;2\n", "column 'x': '1,5'"),
        ("x,y\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_ambiguous_tables_are_refused(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "t.csv", "node")


def test_a_data_folder_is_checked_and_never_written(tmp_path, monkeypatch):
    monkeypatch.setenv("RGD_REPRO_DATA", str(tmp_path))
    name = "branching/tensordataset.pt"
    with pytest.raises(ValueError, match=r"is missing.*rgd-repro fetch"):
        downloads.fetch(name)
    assert not list(tmp_path.iterdir())
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text("other")
    with pytest.raises(ValueError, match="hash differs"):
        downloads.fetch(name)


def test_a_download_is_checked_and_cached(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("data")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.delenv("RGD_REPRO_DATA", raising=False)
    monkeypatch.setattr(downloads.pooch, "os_cache", lambda name: tmp_path / "cache")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url, right = f"http://127.0.0.1:{server.server_port}", hashlib.sha256(b"data").hexdigest()
        files = {
            "good": (f"{url}/file", right),
            "bad": (f"{url}/file", "0" * 64),
            "lost": (f"{url}/no", right),
        }
        monkeypatch.setattr(downloads, "FILES", files)
        downloads.fetch("good")
        for name, message in (("bad", "hash"), ("lost", "could not download")):
            with pytest.raises(ValueError, match=message):
                downloads.fetch(name)
        server.shutdown()
    assert downloads.fetch("good").read_text() == "data"

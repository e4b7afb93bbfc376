"""The readers of places and of angles, on files as people save them."""

import numpy as np
import pytest
from helpers import ROOT, needs_data

from rgd_repro import read_points
from rgd_repro.data import sheets
from rgd_repro.data.angles import read_angles
from rgd_repro.data.downloads import fetch
from rgd_repro.data.points import degrees

POINTS = ROOT / "tests/inputs/points"
REFUSED = {
    "no_header_lon_lat.csv": r"line 1.*latitude 141\.87.*column order",
    "latitude_95.csv": r"line 6.*latitude 95.*-90 to 90",
}
PLACES = [[37.5, 141.25], [-21.25, -69.5]]


def saved(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / "t.csv"


def test_the_axes(tmp_path):
    x = read_points(saved(tmp_path, "lat,lon\n0,0\n0,90\n90,12\n"))
    np.testing.assert_allclose(x, np.eye(3), atol=1e-15)


@pytest.mark.parametrize("path", sorted(POINTS.iterdir()), ids=lambda path: path.name)
def test_the_listed_files(path):
    if path.name in REFUSED:
        with pytest.raises(ValueError, match=path.name + ".*" + REFUSED[path.name]):
            read_points(path)
    else:
        clean = np.loadtxt(POINTS / "clean.csv", delimiter=",", skiprows=1)
        north, east = np.radians(clean).T
        wanted = np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
        np.testing.assert_allclose(read_points(path), wanted, atol=1e-6)


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffsep=,\r\nlat,lon,\r\n"37,5","141,25",\r\n,,\r\n"−21,25","−69,5",\r\n',
        "#EventID|Time|Latitude|Longitude\n#1|02:10:14|37.5|141.25\n#2|03:00:00|-21.25|-69.5\n",
        "# lon   lat\n141.25   37.5\n# a note\n -69.5 -21.25\n",
        "Breite\tLänge\n37°30′N\t141°15'00\"E\nS 21 15\tW 69:30\n",
        "Ort;Lat;Lon\nSão;37,5°N;141,25°E\nÅs;21,25°S;69,5°W\n".encode("cp1252"),
        "lat,NS,lon,EW\n37.5,N,141.25,E\n21.25,S,69.5,W\n",
        "decimalLatitude,latitudeError,decimalLongitude\n37.5,1,141.25\n-21.25,1,290.5\n",
        "latitude,longitude\ndegrees_north,degrees_east\n37.5,141.25\n-21.25,-69.5\n",
        'lat,lon,place\n37.5,141.25,"a,\nb"\nlat,lon,place\n-21.25,-69.5,"1; 2; 3"\n',
        "By latitude, longitude\nbox,1,2\nlon,lat\n141.25,37.5\n-69.5,-21.25\n",
        "37.5,141.25\n# lon,lat\n-21.25,-69.5\n",
        "Lat (°N),Lon (°W)\n37.5,218.75\n-21.25,69.5\n",
        "# My points\n37,5 141,25\n-21,25 -69,5\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    found = np.transpose(degrees(read_points(saved(tmp_path, content))))
    np.testing.assert_allclose(found, PLACES)


@pytest.mark.parametrize(
    "content, words",
    [
        ("", "no rows"),
        ("37.5,41.25\n-21.25,-69.5\n", "either column"),
        ("x,y\n141.25,37.5\n", r"0 columns for latitude among \['x', 'y'\]"),
        ("start_lat,end_lat,lon\n1,2,3\n", "2 columns for latitude.*start_lat"),
        ("1,37.5,141.25\n", "3 columns and no header"),
        ("lat,lon\n41.25E,37.5N\n", "'41.25E' is not a latitude"),
        ("lat,lon\n-37.5S,141\n", "'-37.5S' is not an angle"),
        ("lat,lon\n37,5,141,25\n", "line 2 has 4 cells"),
        ("Lat,Lon\n1,2\n,3\n", "line 3, column 'Lat'"),
        (",141.25\n-21.25,-69.5\n", "line 1"),
        ("#DIV/0!,141.25\n-21.25,-69.5\n", "line 1"),
        ("lat,Lon W\n1,-2\n", "no one hemisphere"),
        ("id,lat,lon\na,1,100\nb,2,100\nTotal,3,200\n", "line 4 is a 'Total'"),
        ('lat,lon,place\n1,100,"a\n2,101,b\n3,102,c\n', "unclosed quote"),
        ("lat_rad,lon_rad\n1,2\n", "in radians"),
        ("lat,lon\n" + "0.5,3.1\n" * 10, "look like radians"),
        ("lat,lon\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_ambiguous_tables_are_refused(tmp_path, content, words):
    with pytest.raises(ValueError, match=words):
        read_points(saved(tmp_path, content))


@pytest.mark.parametrize("columns", [["y", "x"], [3, 2], ["3", "x"]])
def test_columns_settle_it(tmp_path, columns):
    path = saved(tmp_path, "Title\nid,x,y\n1,141.25,37.5\n2,-69.5,-21.25\n")
    np.testing.assert_allclose(np.transpose(degrees(read_points(path, columns))), PLACES)


def test_a_large_file_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(sheets.MOST_BYTES + 1)
    with pytest.raises(ValueError, match="over 256 MiB"):
        read_points(tmp_path / "t.csv")


@needs_data
def test_the_real_files_are_read_whole():
    for name, count in {"volcano": 827, "earthquake": 6120, "flood": 4875, "fire": 12809}.items():
        assert read_points(fetch(f"earth/{name}.csv")).shape == (count, 3)
    assert read_angles(fetch("torus/rna_torsions.tsv"), "degrees")[0].shape == (9478, 7)


@pytest.mark.parametrize(
    "content, unit, columns",
    [
        ("id,phi,time,psi\n1,-22.5,02:10:00,90\n2,45,03:10:00,-112.5\n", "degrees", ()),
        ("1e23\tG\t-22,5\t90\n402d\tC\t45\t-112,5\n", "degrees", ()),
        ("n,a,b\n7,-0.392699,1.570796\n9,0.785398,-1.963495\n", "radians", ("a", "b")),
    ],
)
def test_tables_of_angles(tmp_path, content, unit, columns):
    angles, _ = read_angles(saved(tmp_path, content), unit, columns)
    np.testing.assert_allclose(angles / np.pi * 8, [[-1, 4], [2, -5]], atol=1e-5)


@pytest.mark.parametrize(
    "content, unit, words",
    [
        ("a,b\n10.5,20.5\n", "radians", "'a': 10.5 is over a full turn"),
        ("a,b\n1.5,2.5\n", "degrees", "looks like radians"),
        ("residue,a\n4,10.5\n9,20.5\n", "degrees", "'residue' has only whole numbers"),
        ("0,1\n10.5,20.5\n", "degrees", "give them names"),
        ("a,b\n10.5,NA\n11.5,NA\n12.5,3.5\n", "degrees", "line 2, column 'b'"),
        ("a,b\nx,1\ny,z\n", "degrees", "no column of numbers"),
    ],
)
def test_unclear_angles_are_refused(tmp_path, content, unit, words):
    with pytest.raises(ValueError, match=words):
        read_angles(saved(tmp_path, content), unit)

"""The transport in motion: an animation, and a globe. Each docstring is a caption."""

import io

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.patches import Patch
from PIL import Image

from rgd_repro.plots import maps
from rgd_repro.plots.panels import page


def _colours(result: xr.Dataset) -> list[str]:
    palette = sns.color_palette("colorblind").as_hex()
    return [palette[index] for index in (0, 1, 2, 3, 4, 8, 9, 7)][: result.sizes["continent"]]


def animation(result: xr.Dataset) -> bytes:
    """The first seed's transport of the sample, coloured by continent, over today's coasts. The
    land follows each block's geodesic in turn. That squeezes it midway, and is not geology."""
    figure, (axes,) = maps.atlas([" "], width=7.5)
    maps.coast(axes, result["land_today"])
    colours = np.array(_colours(result))[result["sample_continent"].values.astype(int)]
    keys = [Patch(color=colour) for colour in _colours(result)]
    figure.legend(keys, result["continent"].values.tolist(), loc="outside lower center", ncols=4)
    frames = []
    for share in result["path_share"].values:
        now = result.sel(path_share=share)
        drawn = maps.dots(axes, now["path_latitude"], now["path_longitude"], c=colours, s=4)
        axes.set_title(f"t = {share:.2f}, from {result['age_ma'].item():g} Ma (0) to today (1)")
        figure.savefig(picture := io.BytesIO(), format="tiff", dpi=100)
        frames.append(Image.open(picture).convert("RGB"))
        figure.set_layout_engine("none")
        drawn.remove()
    palette = frames[0].quantize(64, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    pauses = [1200, *[140] * (len(frames) - 2), 1800]
    first.save(film := io.BytesIO(), "png", save_all=True, append_images=rest, duration=pauses)
    return film.getvalue()


def globe(result: xr.Dataset) -> str:
    """Drag it, or use the arrow keys. The slider moves the land along great circles, to where the
    first seed's transport takes it. Pale grey is where that land truly is today."""

    def tenths(kind: str, own: xr.Dataset) -> list:
        angles = np.stack([own[f"{kind}_{axis}"] for axis in ("latitude", "longitude")], -1)
        return np.nan_to_num(10 * angles).round().astype(int).tolist()

    data = {
        "starts": tenths("then", result),
        "ends": tenths("path", result.isel(path_share=-1)),
        "today": tenths("today", result),
        "continent": result["sample_continent"].values.astype(int).tolist(),
        "names": result["continent"].values.tolist(),
        "colours": _colours(result),
        "age": result["age_ma"].item(),
    }
    return page("globe.html", data)

"""A phase for each cell from its latent, turned so that S comes before G2/M."""

from pathlib import Path

import numpy as np
import xarray as xr
from anndata import AnnData

from rgd_repro.data.cells import genes

BINS = 24
TURN = 2 * np.pi


def angle_of(z: np.ndarray) -> np.ndarray:
    """On a circle, the angle. Elsewhere, the angle in the latents' principal plane."""
    if z.shape[1] != 2 or not np.allclose(np.linalg.norm(z, axis=1), 1):
        z = np.pad(z - z.mean(0), ((0, 0), (0, 1)))
        z = z @ np.linalg.svd(z, full_matrices=False)[2][:2].T
    return np.arctan2(z[:, 1], z[:, 0])


def _markers(table: AnnData) -> list[np.ndarray]:
    """The columns of the S markers, and of the G2/M markers."""
    found = genes.match(table.var, genes.MARKERS)[0]
    return [np.flatnonzero(found.isin(names)) for names in (genes.S_GENES, genes.G2M_GENES)]


def _first_harmonic(values: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """For each column as a z-score, a complex number: the size of its wave, and where it peaks."""
    waves = np.column_stack([np.cos(angle), np.sin(angle), np.ones(len(angle))])
    fit = np.linalg.lstsq(waves, values / (values.std(0) + 1e-12))[0]
    return fit[0] + 1j * fit[1]


def oriented(angle: np.ndarray, table: AnnData) -> tuple[np.ndarray, bool]:
    """Radians from 0 to 2π, where S markers peak at π and G2/M markers within half a turn after.

    Without markers of both kinds, the start and the direction mean nothing, and this says False.
    """
    kinds = _markers(table)
    if not all(map(len, kinds)):
        return angle % TURN, False
    s, g2m = (np.angle(_first_harmonic(table.X[:, columns], angle).sum()) for columns in kinds)
    direction = 1 if np.sin(g2m - s) >= 0 else -1
    return (direction * (angle - s) + np.pi) % TURN, True


def curves(table: AnnData, decoded: np.ndarray, phase: np.ndarray) -> xr.Dataset:
    """Means over the cells at each phase, of the three S and three G2/M markers that cycle most."""
    strength = np.abs(_first_harmonic(table.X, phase))
    best = [own[np.argsort(-strength[own])[:3]] for own in _markers(table)]
    chosen = list(dict.fromkeys(np.concatenate([*best, np.argsort(-strength)])))[:6]
    kinds = ["S" if gene in best[0] else "G2/M" if gene in best[1] else "" for gene in chosen]
    edges = np.linspace(0, TURN, BINS + 1)
    values = {"marker_observed": table.X, "marker_decoded": decoded}
    cells = xr.Dataset({k: (("cell", "marker"), v[:, chosen]) for k, v in values.items()})
    means = (
        cells.assign(phase=("cell", phase)).groupby_bins("phase", edges, include_lowest=True).mean()
    )
    return (
        means.rename(phase_bins="arc")
        .assign_coords(arc=(edges[1:] + edges[:-1]) / 2, marker=np.arange(len(chosen)))
        .assign(
            marker_name=("marker", list(table.var_names[chosen])), marker_kind=("marker", kinds)
        )
    )


def write_copy(whole: AnnData, z: np.ndarray, phase: np.ndarray, about: dict, path: Path) -> None:
    """All that the reader's file holds, with the phase and the latents."""
    whole.obs["rgd_phase"], whole.obsm["X_rgd"], whole.uns["rgd"] = phase, z, about
    whole.write_h5ad(path, convert_strings_to_categoricals=False)

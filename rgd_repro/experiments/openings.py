"""The two small fits that open the method chapters. Each takes seconds."""

import numpy as np
import xarray as xr

from rgd_repro.data.branching import generate
from rgd_repro.data.densities import four_modes
from rgd_repro.estimator import RiemannianDecoder
from rgd_repro.experiments.branching_diffusion.experiment import tree_rows
from rgd_repro.flow_estimator import ConvexPotentialMap
from rgd_repro.flows.geometry import SPHERE


def decoder() -> xr.Dataset:
    tree = generate(depth=5, siblings=20)
    model = RiemannianDecoder("hyperbolic", epochs=40)
    z = model.fit_transform(tree.values)
    return tree_rows(tree).assign(
        rows=(("sample", "feature"), tree.values.astype("float32")),
        latent=(("sample", "axis"), z),
        latent_curvature=model.curvature,
    )


def flow() -> xr.Dataset:
    model = ConvexPotentialMap("sphere", blocks=1, components=128, steps=150)
    model.fit_density(four_modes())
    even, times = SPHERE.lattice(3000)[:, 0].numpy(), [0, 0.5, 1]
    moved = np.stack([model.transport(even, t) for t in times]).astype("float32")
    return xr.Dataset({"moved": (("t", "point", "xyz"), moved)}, {"t": times})

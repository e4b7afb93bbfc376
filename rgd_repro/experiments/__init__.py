"""Experiments: parameters in, Dataset out.

Each is a package with ``parameters.Parameters``, which imports quickly, and ``experiment.run``.
"""

DECODERS = ("branching_diffusion", "cell_cycle", "hmtdna")
FLOWS = ("sphere_flows", "torus_flows", "continental_drift", "earth_events")
NAMES = (*DECODERS, *FLOWS)

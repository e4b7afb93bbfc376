"""Each model's name in tables and figures."""

from rgd_repro.experiments.decoders.parameters import OPTIMISED

_LABELS = {
    "euclidean": "Euclidean ℝ²",
    "euclidean_3": "Euclidean ℝ³",
    "sphere": "Sphere S²",
    "torus": "Torus S¹ × S¹",
    "circle": "Circle S¹",
    "svae": "S-VAE, sphere",
    "dvae_sphere": "ΔVAE, sphere",
    "dvae_torus": "ΔVAE, torus",
    "pca_angle": "Principal-component angle",
    "umap": "UMAP",
    "hamming": "The variants themselves",
    "saved": "The saved model",
    "isotropic_1.0": "Lorentz, isotropic σ = 1.0",
    "pvae": "P-VAE",
    "pvae_shallow": "P-VAE, one hidden layer",
    "paper": "The authors' recipe",
    "best": "Our recipe",
    "best_start": "Our start alone",
    "mobius": "Möbius-spline",
    "rcpm": "RCPM",
    "rcpm_best": "RCPM, our recipe",
    "rcpm_compiled": "RCPM, compiled",
    "rcpm_free": "RCPM, with no penalty",
    "rcpm_average": "An average of our flows",
    "no_motion": "No motion",
    "exact_ot": "Exact optimal transport",
    "one_block": "One block",
    "kde": "Kernels, one width",
    "kde_mixture": "Kernels, mixed widths",
    "kde_leaky": "The same, tuned on repeats too",
    "score_based": "Score-based (De Bortoli et al.)",
    "diffusion": "Diffusion (Huang et al.)*",
    "flow_matching": "Flow matching (Chen and Lipman)*",
}
_SUFFIXES = {OPTIMISED: "optimised latents", "_scheduled": "our schedule"}


def label(model: str) -> str:
    for suffix, words in _SUFFIXES.items():
        if model.endswith(suffix):
            return f"{label(model.removesuffix(suffix))}, {words}"
    if model.startswith("radial_"):
        return model.replace("radial_", "Radial ").replace("x", " × ")
    return _LABELS.get(model, model.replace("lorentz_", "Lorentz, σ = "))

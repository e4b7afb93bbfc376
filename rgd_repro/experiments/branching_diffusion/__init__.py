"""Table 2 and Figures 3, S2 and S4 of "Riemannian generative decoder"."""

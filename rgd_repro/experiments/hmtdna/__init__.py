"""Table 3 and Figures 4, 5, S1 and S3 of "Riemannian generative decoder"."""

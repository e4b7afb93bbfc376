"""What the three experiments of "Riemannian generative decoder" share."""

"""Figure 5 of "Riemannian Convex Potential Maps"."""

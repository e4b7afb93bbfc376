"""Tables 1 and 2, Figures 1 to 3 and the theorems of "Riemannian Convex Potential Maps"."""

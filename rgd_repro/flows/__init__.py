"""Riemannian convex potential maps, on tensors. Equation numbers are those of Cohen et al. (2021).

Every tensor has the flows of a stack on its first axis.
"""

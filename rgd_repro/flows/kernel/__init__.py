"""The blocks, their gradients and their inverses, compiled for the CPU by Numba.

The formulas and names are those of ``geometry``, ``potentials`` and ``maps``, which the tests hold
this to. A name that ends in ``_`` is the loss's derivative by that quantity, and β is 1/γ.

Indices: b is a point of a tile, k a component, f a sphere of the product, a and c its axes, and i
and j axes of the tangent space, which has n. A jet has a function's value in row 0, then its
gradient g, then the rows of A, which is minus its Hessian.
"""

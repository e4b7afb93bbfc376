"""The Riemannian generative decoder: no files, plots or configuration.

Read ``recipes``, ``training`` and ``model`` beside the paper. ``landmarks``, ``loop`` and ``start``
are ours.
"""

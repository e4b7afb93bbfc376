"""Figures and tables: a Dataset in, a picture or a DataFrame out. Nothing here trains."""

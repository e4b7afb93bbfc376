# The libraries come from pyproject.toml, through pip: conda-forge lacks geoopt, among others.
name: rgd-repro
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - pip
  - pip:
      - --editable .[dask,test,umap]

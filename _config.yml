title: Riemannian models, re-run
author: The rgd-repro maintainers
copyright: "2027"
only_build_toc_files: true

execute:
  execute_notebooks: "off"  # pages show stored datasets; papermill does the training

parse:
  myst_enable_extensions: [dollarmath]

bibtex_bibfiles: [references.bib]

sphinx:
  config:
    extensions:  # Jupyter Book's own list adds a script for live code, which these pages lack
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinxcontrib.bibtex
      - rgd_repro.runner.pages
    html_context: {default_mode: auto}
    bibtex_reference_style: author_year
    html_css_files: [results.css]
    html_math_renderer: mathml
    html_static_path: [static]
    myst_heading_anchors: 3

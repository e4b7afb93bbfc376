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
  extra_extensions: [rgd_repro.runner.pages]
  config:
    bibtex_reference_style: author_year
    html_css_files: [results.css]
    html_math_renderer: mathml
    html_static_path: [static]
    myst_heading_anchors: 2

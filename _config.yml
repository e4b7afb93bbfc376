title: Riemannian models, re-run
author: The rgd-repro maintainers
copyright: "2027"
only_build_toc_files: true

execute:
  execute_notebooks: "off"  # pages show stored datasets; papermill does the training

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

bibtex_bibfiles: [references.bib]

sphinx:
  config:
    extensions:  # Jupyter Book's own list adds a script for live code, which these pages lack
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinxcontrib.bibtex
      - rgd_repro.runner.pages
    add_module_names: false
    autodoc_default_options: {exclude-members: "set_fit_request, set_score_request, set_transform_request, set_inverse_transform_request"}
    autodoc_member_order: bysource
    autodoc_typehints: none
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_use_param: false
    html_show_search_summary: false  # a summary is fetched, which a page on disk may not do
    html_context: {default_mode: auto}
    bibtex_reference_style: author_year
    html_css_files: [results.css]
    html_math_renderer: mathml
    html_theme_options: {home_page_in_toc: true, navbar_persistent: []}  # one search box is enough
    html_use_index: false
    html_static_path: [static]
    myst_heading_anchors: 3

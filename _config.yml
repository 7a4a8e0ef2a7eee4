title: modalit
author: the modalit authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", _build, build, tests, modalit, README.md, "*.ipynb", "**/*.ipynb"]

execute:
  execute_notebooks: inline  # lets the prose compute its numbers with {eval}
  timeout: 600
  stderr_output: error

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  use_multitoc_numbering: false
latex:
  use_jupyterbook_latex: false

sphinx:
  local_extensions:
    book._tools.site_extension: .
  config:
    # Jupyter Book's own list without Thebe, whose script fails on every page, and then ours.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_proof
      - sphinxcontrib.bibtex
      - sphinx-mathjax-offline
      - book._tools.site_extension

    nb_execution_show_tb: true
    nb_merge_streams: true
    nb_eval_name_regex: ".+"
    myst_heading_anchors: 4

    bibtex_bibfiles: [book/references.bib]
    bibtex_default_style: plain
    bibtex_reference_style: round  # registered by our extension

    add_module_names: false
    toc_object_entries_show_parents: hide
    autodoc_member_order: bysource
    autodoc_typehints: none
    default_role: literal
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_use_param: false
    napoleon_use_rtype: false
    strip_signature_backslash: true  # keeps the last letter of a name such as model_
    copybutton_exclude: .gp, .go  # an example is copied without its prompts and output

    language: en
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js, fit.js]
    html_context: {default_mode: auto}
    html_domain_indices: false
    html_show_search_summary: false  # these need fetch(), which fails on disk; book.js has its own
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []
      pygments_dark_style: github-dark
      search_bar_text: Search the book
      use_fullscreen_button: false

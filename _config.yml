title: modalit
author: the modalit authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [.venv, _build, build, tests, modalit, README.md, "*.ipynb", "**/*.ipynb"]
execute:
  execute_notebooks: inline  # lets the prose compute its numbers with {eval}
  timeout: 600
  stderr_output: error
parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]
sphinx:
  extra_extensions: [sphinx_proof, sphinx-mathjax-offline]
  local_extensions:
    site_extension: book/_tools
  config:
    nb_execution_raise_on_error: true
    nb_merge_streams: true
    nb_eval_name_regex: ".+"
    myst_heading_anchors: 3

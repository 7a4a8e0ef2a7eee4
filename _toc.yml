format: jb-book
root: book/index
parts:
  - caption: The problem
    chapters:
      - file: book/notation
      - file: book/problem/puzzle
  - caption: Losses
    chapters:
      - file: book/losses/properness
      - file: book/losses/links
      - file: book/losses/asymmetry
      - file: book/losses/paradox
      - file: book/losses/custom
  - caption: Boosting
    chapters:
      - file: book/boosting/modaboost
      - file: book/boosting/theorem
      - file: book/boosting/certificate
  - caption: Models
    chapters:
      - file: book/models/linear
      - file: book/models/tree
      - file: book/models/alternating
      - file: book/models/neighbors
      - file: book/models/branching
      - file: book/models/verdict
      - file: book/models/nemeses
      - file: book/models/sixth
      - file: book/models/bumps
  - caption: Practice
    chapters:
      - file: book/practice/forest
      - file: book/practice/classifier
      - file: book/practice/noise
      - file: book/practice/blend
      - file: book/practice/wrong-labels
      - file: book/practice/benchmarks
  - caption: Appendices
    chapters:
      - file: book/appendix/api
      - file: book/appendix/tables
      - file: book/appendix/storage
      - file: book/appendix/parallel
      - file: book/appendix/scores
      - file: book/appendix/splits
      - file: book/appendix/kernels
      - file: book/appendix/graphs
      - file: book/appendix/plots
      - file: book/appendix/checks
      - file: book/appendix/ledger
      - file: book/appendix/glossary
      - file: book/appendix/contributing

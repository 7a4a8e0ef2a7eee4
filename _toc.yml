format: jb-book
root: book/index
parts:
  - caption: Start
    chapters:
      - file: book/start/nhanes
      - file: book/start/votes
  - caption: "The paper: the problem"
    chapters:
      - file: book/problem/puzzle
  - caption: "The paper: losses"
    chapters:
      - file: book/losses/properness
      - file: book/losses/links
      - file: book/losses/asymmetry
      - file: book/losses/paradox
  - caption: "The paper: boosting"
    chapters:
      - file: book/boosting/modaboost
      - file: book/boosting/theorem
      - file: book/boosting/certificate
      - file: book/boosting/last-model
  - caption: "The paper: models"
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
  - caption: Many classes
    chapters:
      - file: book/classes/simplex
      - file: book/classes/trees
      - file: book/classes/steps
  - caption: Wrong labels
    chapters:
      - file: book/labels/likelihood
      - file: book/labels/rates
      - file: book/labels/sources
      - file: book/labels/review
      - file: book/labels/suspects
  - caption: Practice
    chapters:
      - file: book/practice/forest
      - file: book/practice/stopping
      - file: book/practice/classifier
      - file: book/practice/blend
      - file: book/practice/sparse
      - file: book/practice/shipping
      - file: book/practice/benchmarks
      - file: book/practice/speed
  - caption: Reference
    chapters:
      - file: book/appendix/api
      - file: book/appendix/tables
      - file: book/appendix/storage
      - file: book/appendix/scores
      - file: book/appendix/kernels
      - file: book/appendix/ledger
      - file: book/appendix/glossary
      - file: book/appendix/contributing

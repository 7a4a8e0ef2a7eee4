format: jb-book
root: book/index
parts:
  - caption: Start
    chapters:
      - file: book/start/nhanes
      - file: book/start/activemq
  - caption: Guide
    chapters:
      - file: book/guide/audit
      - file: book/guide/annotators
      - file: book/guide/rules
      - file: book/guide/review
      - file: book/guide/train
      - file: book/guide/text
      - file: book/guide/ship
      - file: book/guide/faq
  - caption: The paper
    chapters:
      - file: book/problem/puzzle
      - file: book/losses/properness
      - file: book/losses/links
      - file: book/losses/asymmetry
      - file: book/losses/paradox
      - file: book/boosting/modaboost
      - file: book/boosting/theorem
      - file: book/boosting/certificate
      - file: book/boosting/last-model
      - file: book/models/linear
      - file: book/models/tree
      - file: book/models/alternating
      - file: book/models/neighbors
      - file: book/models/verdict
  - caption: Beyond the paper
    chapters:
      - file: book/models/nemeses
      - file: book/models/sixth
      - file: book/practice/forest
      - file: book/classes/simplex
      - file: book/classes/trees
      - file: book/classes/steps
      - file: book/labels/likelihood
      - file: book/labels/noise
      - file: book/labels/review
      - file: book/labels/sources
      - file: book/practice/stopping
      - file: book/practice/classifier
      - file: book/practice/blend
      - file: book/practice/sparse
  - caption: Evidence
    chapters:
      - file: book/practice/benchmarks
      - file: book/practice/speed
      - file: book/appendix/ledger
  - caption: Reference
    chapters:
      - file: book/appendix/api
      - file: book/appendix/tables
      - file: book/appendix/storage
      - file: book/appendix/kernels
      - file: book/appendix/glossary
      - file: book/appendix/contributing

format: jb-book
root: notebooks/index
parts:
  - caption: Background
    chapters:
      - file: notebooks/primer
      - file: notebooks/data
      - file: notebooks/classifiers
      - file: notebooks/validation
  - caption: MILPIS
    chapters:
      - file: notebooks/milpis
      - file: notebooks/rivals
      - file: notebooks/complexity
      - file: notebooks/musk
      - file: notebooks/images
      - file: notebooks/corel
      - file: notebooks/noise
      - file: notebooks/pairs
      - file: notebooks/closest_pair
  - caption: ELM-MIL
    chapters:
      - file: notebooks/elm
      - file: notebooks/elm_results
      - file: notebooks/regression
      - file: notebooks/baselines
  - caption: What was reproduced
    chapters:
      - file: notebooks/open_questions
      - file: notebooks/statistics
      - file: notebooks/verdicts
  - caption: The benchmarks
    chapters:
      - file: notebooks/audit
      - file: notebooks/leaderboard
      - file: notebooks/wider
  - caption: Using the methods
    chapters:
      - file: notebooks/automil
      - file: notebooks/explain
      - file: notebooks/your_data
  - caption: Manual
    chapters:
      - file: book/manual/quick-start
      - file: book/manual/choosing
      - file: book/manual/reading-data
      - file: book/manual/using-a-model
      - file: book/manual/data
      - file: book/manual/downloads
      - file: book/manual/benchmarking
      - file: book/manual/rerunning
      - file: book/manual/cluster
      - file: book/manual/validating
      - file: book/manual/adding-a-method
      - file: notebooks/speed
      - file: book/manual/api
        sections:
          - glob: book/manual/api/* # written at each build, one for each public name
      - file: book/glossary
      - file: book/further-reading
      - file: book/cite
      - file: book/bibliography

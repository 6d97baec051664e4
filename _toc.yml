format: jb-book
root: notebooks/index
parts:
  - caption: Start here
    chapters:
      - file: notebooks/primer
      - file: notebooks/data
      - file: notebooks/classifiers
      - file: notebooks/validation
  - caption: MILPIS
    chapters:
      - file: notebooks/milpis
      - file: notebooks/rivals
      - file: notebooks/musk
      - file: notebooks/images
      - file: notebooks/corel
      - file: notebooks/noise
      - file: notebooks/closest_pair
  - caption: ELM-MIL
    chapters:
      - file: notebooks/elm
      - file: notebooks/elm_results
      - file: notebooks/regression
  - caption: Verdicts
    chapters:
      - file: notebooks/verdicts
      - file: notebooks/explorer
      - file: notebooks/statistics
      - file: book/departures
  - caption: Can the benchmarks be trusted?
    chapters:
      - file: notebooks/audit
      - file: notebooks/leaderboard
  - caption: Beyond the papers
    chapters:
      - file: notebooks/wider
      - file: notebooks/automil
      - file: notebooks/your_data
  - caption: Side studies
    chapters:
      - file: notebooks/complexity
      - file: notebooks/pairs
      - file: notebooks/open_questions
      - file: notebooks/baselines
      - file: notebooks/programs
      - file: notebooks/beyond
      - file: notebooks/explain
      - file: notebooks/shortcuts
      - file: notebooks/speed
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
      - file: book/manual/validating
      - file: book/manual/adding-a-method
      - file: book/manual/api
        sections:
          - glob: book/manual/api/* # written at each build, one for each public name
      - file: notebooks/versions
      - file: book/glossary
      - file: book/further-reading
      - file: book/cite
      - file: book/bibliography

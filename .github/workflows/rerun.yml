# Computes every result afresh, which takes about two hours, and keeps that edition
# of the book as an artifact. The published site stays with the reference results.
name: Full rerun

on:
  release:
    types: [published]
  # GitHub turns a schedule off after 60 days without activity in the repository.
  schedule:
    - cron: "17 3 1 * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  rerun:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
      - run: make book RECOMPUTE=all
      - run: make test-site
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: full-rerun
          path: _build

name: Set up
description: Install the package, fetch Fox, Tiger and LJ, and require them in later steps.

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        cache: pip
        cache-dependency-path: constraints.txt
    - shell: bash
      run: |
        make setup
        MIL_CACHE="$RUNNER_TEMP/fetched" .venv/bin/mil-book fetch
        echo "MIL_DATA=$RUNNER_TEMP/fetched/data" >> "$GITHUB_ENV"
        echo "MIL_REQUIRE_DATA=1" >> "$GITHUB_ENV"

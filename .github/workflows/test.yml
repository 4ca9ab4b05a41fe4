name: test

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  quick:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11", cache: pip, cache-dependency-path: constraints.txt}
      - uses: mamba-org/setup-micromamba@v2
      - run: make test

  compat:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11", cache: pip, cache-dependency-path: constraints.txt}
      # Ubuntu keeps user namespaces from programs that it does not know, such as Codex's sandbox.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make ${{ github.event_name == 'pull_request' && 'compat-quick' || 'compat' }} INSTALLER=uv

  journeys:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        # A pull request is checked out as a merge, whose first parent is its base.
        with: {fetch-depth: 2}
      - name: Choose the journeys
        id: chosen
        run: |
          journeys=e2e
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            journeys=$(git diff --name-only --no-renames HEAD^ HEAD | python3 e2e/affected.py)
          fi
          echo "journeys=$journeys" >> "$GITHUB_OUTPUT"
        shell: bash
      - if: steps.chosen.outputs.journeys != ''
        uses: actions/setup-python@v5
        with: {python-version: "3.11", cache: pip, cache-dependency-path: constraints.txt}
      - if: steps.chosen.outputs.journeys != ''
        uses: mamba-org/setup-micromamba@v2
      - if: steps.chosen.outputs.journeys != ''
        run: make e2e
        env:
          JOURNEYS: ${{ steps.chosen.outputs.journeys }}

  nightly:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      # One journey builds the last release from its commit.
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.11", cache: pip, cache-dependency-path: constraints.txt}
      - uses: mamba-org/setup-micromamba@v2
      # The bare node takes root. Each night has a seed of its own.
      - run: sudo modprobe br_netfilter && sudo env "PATH=$PATH" make --keep-going nightly SEED="$GITHUB_RUN_NUMBER"

name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install the programs that Linux's tests use
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends alsa-utils dbus \
            dconf-gsettings-backend desktop-file-utils dunst fonts-dejavu-core \
            gsettings-desktop-schemas libglib2.0-bin xvfb
      - run: python -m pip install --editable '.[dev]'
      - name: Run the portable tests
        run: grep -v '^#' .ci/portable | tr -d '\r' | xargs python -m pytest --numprocesses=auto

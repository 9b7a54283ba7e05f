name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  quick:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install what Qt loads
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends fonts-dejavu-core libegl1 libgl1 \
            libxkbcommon0
      - run: python dev.py setup
      - run: bash .ci/quick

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
          fetch-depth: 0 # The compatibility tests run the last release.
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
            gsettings-desktop-schemas libegl1 libgl1 libglib2.0-bin libxkbcommon0 xvfb
      - name: Install the terminals whose dictionaries the AppleScripts need
        if: runner.os == 'macOS'
        run: |
          brew install --cask cmux ghostty iterm2
          services=/System/Library/Frameworks/CoreServices.framework/Frameworks/LaunchServices.framework
          for app in /Applications/{Ghostty,iTerm}.app; do
            xattr -dr com.apple.quarantine "$app" || true
            "$services/Support/lsregister" -f "$app"
          done
      - run: python -m pip install --editable '.[dev]'
      - name: Run the portable tests, the island's and the way back's among them
        run: |
          grep -v '^#' .ci/portable |
            xargs python -m pytest --numprocesses=auto -m 'not programs'
      - name: Run the tests of Linux's own programs, and the compatibility tests
        if: runner.os == 'Linux'
        run: |
          python -m pytest --numprocesses=auto -m programs tests/autostart \
            tests/sinks/test_chime.py tests/system/test_quiet.py
          python -m pytest --numprocesses=auto tests/compatibility
      - name: Compile every AppleScript
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: python -m pytest tests/jump/test_applescript.py
      - name: Start the monitor through the real launchd, as yourturn.app
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        timeout-minutes: 5
        run: |
          trap 'yourturn stop; yourturn autostart off' EXIT
          yourturn autostart on | tee /dev/stderr | grep 'whether yourturn can'
          yourturn start
          (yourturn doctor --json || true) | tee /dev/stderr | grep 'as the app yourturn'
      - name: Run demo and doctor on the machine's own desktop
        if: ${{ !cancelled() && runner.os != 'Linux' }}
        timeout-minutes: 10
        run: |
          yourturn demo
          yourturn doctor
          settings=$(yourturn config --path | tr -d '\r')
          mkdir -p "$(dirname "$settings")"
          printf '[alerts]\nsound = false\n' >"$settings" # A runner has no speaker.
          yourturn doctor --try

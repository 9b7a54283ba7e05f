"""Real agent CLIs against scripted model APIs. Install them: `python -m tests.live.install`."""

"""Runtime a project up: its first document, and the CI workflow that runs it."""

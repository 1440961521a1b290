"""Setting a project up: its first document, the CI workflow that runs it, and that workflow's API calls."""

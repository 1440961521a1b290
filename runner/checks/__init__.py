"""Built-in checks: steps that a document names, and that run inside the runner's process."""

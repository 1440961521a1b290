"""From a task to a branch, and gating uncommitted work."""

"""The CI hosts: reading a pull request or a merge request, and commenting on it."""

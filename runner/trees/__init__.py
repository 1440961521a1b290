"""Copies of a project at one commit or snapshot, with the project's installed dependencies."""

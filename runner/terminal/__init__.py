"""Processes: starting them, reading them, and ending their whole tree."""

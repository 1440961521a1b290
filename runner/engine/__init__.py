"""Runs a plan and records it in a journal. It imports no kind of document."""

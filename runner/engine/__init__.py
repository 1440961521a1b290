"""Runs a plan over a journal. It knows no kind of document."""

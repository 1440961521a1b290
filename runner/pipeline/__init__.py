"""Pipelines: terminal steps, one after another."""

"""Judging a change's tests: reading reports, running old and new combinations, and the findings."""

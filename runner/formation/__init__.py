"""Formations: one task through fixed roles to a gate."""

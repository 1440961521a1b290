"""Verifying a recorded verdict, and signing it."""

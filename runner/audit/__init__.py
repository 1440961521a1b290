"""Snapshots of a workspace, their differences, and putting files back."""

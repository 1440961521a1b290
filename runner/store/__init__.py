"""The home, a run's folder, and its journal."""

"""The one way in which the runner calls git."""

"""The panel: runs in a browser."""

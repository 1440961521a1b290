"""Starting, resuming, steering and reading runs."""

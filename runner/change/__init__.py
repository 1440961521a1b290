"""What a change is: where it begins, which files differ, and in which lines."""

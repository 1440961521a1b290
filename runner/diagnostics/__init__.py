"""What linters and type checkers report, and which of it is new in a change."""

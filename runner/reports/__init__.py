"""A result in the formats that CI systems read."""

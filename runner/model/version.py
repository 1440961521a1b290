"""The release, and the format of the records that it writes."""

VERSION = "0.1.0"
FORMAT_VERSION = 1

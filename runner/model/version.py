"""The release, and the formats of the records that it writes."""

VERSION = "0.3.0"
# Format 2 adds events and fields to format 1, and ends each finished run with its files' digests.
# Format 3 adds more of both.
JOURNAL_FORMAT = 3
# Result files only gain fields, so a program that reads format 1 still reads them.
RESULT_FORMAT = 1

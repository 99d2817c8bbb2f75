"""Flags, logging and exit codes: the only code that creates a Spark session."""

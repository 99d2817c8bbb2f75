"""From a table as it was read to checked, typed and merged interactions."""

"""read -> prepare -> compute -> check -> publish, for each command."""

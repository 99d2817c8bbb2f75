"""The algorithms: frozen settings whose methods take prepared logs and return DataFrames."""

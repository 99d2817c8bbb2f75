"""The Spark side of the block engine, and the relational plans."""

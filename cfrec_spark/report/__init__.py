"""What people look at. It reads published tables with pyarrow, and starts no JVM."""

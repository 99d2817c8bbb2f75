"""Reading and publishing: the only code that touches a file system or the JVM gateway."""

"""Users' files and the built-in samples, read into the core types."""

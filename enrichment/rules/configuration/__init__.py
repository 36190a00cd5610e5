"""Reading and checking a stream's configuration."""

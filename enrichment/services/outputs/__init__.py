"""Building events' outputs, publishing them in order, and sending them to a queue or a file."""

"""Reading an 837: the values that it gives, how they are read from segments, and what is masked."""

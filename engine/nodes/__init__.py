"""Worker nodes: the supervisor, its django-q cluster, its listeners and heartbeats."""

"""Files that Sluice receives and keeps: storage, the registered file types, and drop folders."""

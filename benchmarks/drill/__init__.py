"""The fault drill: three nodes work under random faults, and must end with the data of an undisturbed run."""

"""Rules of members' identity, families and coverage."""

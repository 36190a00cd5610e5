"""Users, rights, masking and the access log in the admin."""

"""The admin's first page: what needs a person, running work, throughput and the search box."""

"""Reference data: the plans, benefits, fees and providers by which claims are priced."""

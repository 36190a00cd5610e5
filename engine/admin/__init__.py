"""The engine's admin pages, and the base classes of the apps' pages."""

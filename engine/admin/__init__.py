from engine.admin import companies

__all__ = ["companies"]

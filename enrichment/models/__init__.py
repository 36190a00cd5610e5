from enrichment.models.events import ChangeRequest, Event
from enrichment.models.streams import ConfigurationRecord, Stream

__all__ = ["ChangeRequest", "ConfigurationRecord", "Event", "Stream"]

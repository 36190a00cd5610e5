from engine.models.companies import AccessEvent, Company
from engine.models.files import FileChunk, StoredFile
from engine.models.jobs import DecisionRow, DecisionTable, Job
from engine.models.mail import InboxMessage, OutboxMessage
from engine.models.nodes import Node
from engine.models.runs import Batch, Guard, Run
from engine.models.system_settings import SettingChange, SystemSetting

__all__ = [
    "AccessEvent",
    "Batch",
    "Company",
    "DecisionRow",
    "DecisionTable",
    "FileChunk",
    "Guard",
    "InboxMessage",
    "Job",
    "Node",
    "OutboxMessage",
    "Run",
    "SettingChange",
    "StoredFile",
    "SystemSetting",
]

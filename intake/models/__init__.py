from intake.models.definitions import DefinitionType, DefinitionVersion, IntakeProfileDefinition
from intake.models.files import IntakeFile, IntakeRecord, PlainRecords, RecordBlock, RecordEdit, Reply, StagedRows
from intake.models.members import Family, Member, MemberChange
from intake.models.profiles import DateOrder, GroupCustomer, IntakeProfile, ProfileMerge, ProfileVersion
from intake.models.uploads import IgnoredColumns, UnmatchedTable

__all__ = [
    "DateOrder",
    "DefinitionType",
    "DefinitionVersion",
    "Family",
    "GroupCustomer",
    "IgnoredColumns",
    "IntakeFile",
    "IntakeProfile",
    "IntakeProfileDefinition",
    "IntakeRecord",
    "Member",
    "MemberChange",
    "PlainRecords",
    "ProfileMerge",
    "ProfileVersion",
    "RecordBlock",
    "RecordEdit",
    "Reply",
    "StagedRows",
    "UnmatchedTable",
]

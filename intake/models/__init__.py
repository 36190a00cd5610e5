from intake.models.definitions import DefinitionType, DefinitionVersion, IntakeProfileDefinition
from intake.models.files import IntakeFile, IntakeRecord, RecordEdit
from intake.models.members import Family, Member, MemberChange
from intake.models.profiles import DateOrder, GroupCustomer, IntakeProfile, ProfileMerge, ProfileVersion

__all__ = [
    "DateOrder",
    "DefinitionType",
    "DefinitionVersion",
    "Family",
    "GroupCustomer",
    "IntakeFile",
    "IntakeProfile",
    "IntakeProfileDefinition",
    "IntakeRecord",
    "Member",
    "MemberChange",
    "ProfileMerge",
    "ProfileVersion",
    "RecordEdit",
]

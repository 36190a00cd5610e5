from intake.models.definitions import DefinitionType, DefinitionVersion, IntakeProfileDefinition
from intake.models.files import IntakeFile, IntakeRecord, RecordEdit
from intake.models.members import Family, Member, MemberChange
from intake.models.profiles import GroupCustomer, IntakeProfile, ProfileMerge, ProfileVersion

__all__ = [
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

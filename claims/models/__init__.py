from claims.models.claims import Claim, ServiceLine
from claims.models.files import (
    N837,
    Acknowledgment,
    ClaimFile,
    FunctionalGroup,
    Interchange,
    LooseFault,
    TransactionSet,
)

__all__ = [
    "N837",
    "Acknowledgment",
    "Claim",
    "ClaimFile",
    "FunctionalGroup",
    "Interchange",
    "LooseFault",
    "ServiceLine",
    "TransactionSet",
]

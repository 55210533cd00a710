"""Who may do what."""

from dataclasses import dataclass
from enum import StrEnum

from core.errors import ChestrankError


class Role(StrEnum):
    ADMIN = "admin"
    RADIOLOGIST = "radiologist"
    EXPERT = "expert"


class NotAllowedError(ChestrankError):
    """Also raised for what does not exist, so that the two cannot be told apart."""


@dataclass(frozen=True)
class Account:
    id: int
    name: str
    role: Role

    def acts_as(self, role: Role) -> bool:
        return self.role in (role, Role.ADMIN)

    def require(self, role: Role) -> None:
        if not self.acts_as(role):
            raise NotAllowedError(f"This needs the {role} role, and yours is {self.role}.")

"""What is being classified. A task fixes the criteria and their directions."""

from enum import StrEnum


class TaskKind(StrEnum):
    BINARY = "binary"
    MULTI_CLASS = "multi-class"
    MULTI_LABEL = "multi-label"
    HIERARCHICAL = "hierarchical"

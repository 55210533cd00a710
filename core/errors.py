"""The one exception base."""


class ChestrankError(Exception):
    """A fault that the user can mend. Its message says what is wrong and what to do."""


class StorageError(ChestrankError):
    """A full disk, or a database out of reach. It is no fault of the work in hand."""

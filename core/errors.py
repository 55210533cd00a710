"""The one exception base."""


class ChestrankError(Exception):
    """A fault that the user can mend. Its message says what is wrong and what to do."""

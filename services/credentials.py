"""People's passwords and tokens. Only hashes are stored, so a copy opens no account."""

import hashlib
import secrets
import threading

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from core.errors import ChestrankError

SHORTEST_PASSWORD = 10
# Each hash takes 64 MiB, so a crowd of sign-ins takes turns.
HASHES_AT_ONCE = 2
_hasher = PasswordHasher()
_turn = threading.Semaphore(HASHES_AT_ONCE)


def new_token() -> str:
    return secrets.token_urlsafe(32)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise ChestrankError(f"Choose a password of at least {SHORTEST_PASSWORD} characters.")
    with _turn:
        return _hasher.hash(password)


def is_password(password: str, password_hash: str) -> bool:
    """With no hash to match, it takes just as long to say no."""
    with _turn:
        if not password_hash:
            _hasher.hash(password)
            return False
        try:
            return _hasher.verify(password_hash, password)
        except VerificationError:
            return False

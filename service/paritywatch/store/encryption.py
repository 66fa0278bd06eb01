"""The encryption of stored credentials, with the operator's keys."""

from collections.abc import Sequence
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from paritywatch.errors import InputError

# No credential can start like this, since none may hold a tab.
_MARK = "fernet\t"


class MissingKeyError(InputError):
    """None of the operator's keys decrypts a stored credential."""


class Cipher:
    """The first key encrypts, and any decrypts. With no key, text is stored as it is."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = MultiFernet(map(Fernet, keys)) if keys else None

    @property
    def encrypts(self) -> bool:
        """Whether the operator has given a key."""
        return self._keys is not None

    def encrypt(self, text: str) -> str:
        """Return a credential in the form in which it is stored."""
        return _MARK + self._keys.encrypt(text.encode()).decode() if self._keys else text

    def decrypt(self, stored: str) -> str:
        """Return a stored credential's text, whether or not it was stored encrypted."""
        if not is_encrypted(stored):
            return stored
        if self._keys:
            with suppress(InvalidToken):
                return self._keys.decrypt(stored.removeprefix(_MARK)).decode()
        raise MissingKeyError(
            "Its credentials were encrypted with a key that this service lacks. Replace them, or "
            "have the operator add that key to PARITYWATCH_ENCRYPTION_KEYS."
        )


def is_encrypted(stored: str) -> bool:
    """Return whether a stored credential is encrypted."""
    return stored.startswith(_MARK)

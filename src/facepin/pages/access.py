"""The secret in a page's address, which keeps other accounts on this computer out."""

import hmac
import os
import secrets
from pathlib import Path

from facepin.files import atomic

_KEY_BYTES = 32


class Access:
    """The secrets of one server, whose page is about the file or folder `subject`."""

    def __init__(self, subject: Path) -> None:
        digest = hmac.new(_user_key(), os.fsencode(subject.resolve()), "sha256")
        self.token = digest.hexdigest()[:32]
        """The same after a restart, so that a page left open can still save its edits."""
        self.ticket = secrets.token_hex(16)
        """Leads to the token once. It is for starting a browser, whose arguments anyone can see."""

    def admits(self, secret: str) -> bool:
        return _equal(secret, self.token)

    def redeem(self, secret: str) -> bool:
        """Is it the ticket? That is then void."""
        is_ticket = _equal(secret, self.ticket)
        if is_ticket:
            self.ticket = secrets.token_hex(16)
        return is_ticket


def _equal(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)


def _user_key() -> bytes:
    """From a file that only this user can read; a new one each time, if none can be kept."""
    key = secrets.token_bytes(_KEY_BYTES)
    try:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        file = state / "facepin" / "page-key"
        if file.is_file() and len(kept := file.read_bytes()) == _KEY_BYTES:
            return kept
        with atomic(file) as draft:
            draft.touch(0o600)
            draft.write_bytes(key)
    except (OSError, RuntimeError):  # RuntimeError: there is no home folder
        pass
    return key

"""A bounded, ordered SQLite queue of the messages that the broker has not acknowledged."""

import hashlib
import re
import sqlite3
from collections.abc import Collection
from pathlib import Path

from inkread.errors import InkreadError, summarize_error
from inkread.streaming.sinks.mqtt_connection import Message
from inkread.streaming.state_directory import get_state_directory
from inkread.utils.console import log_message

FORMAT_VERSION = 1
MAX_MESSAGE_COUNT = 10_000
MAX_PAYLOAD_BYTES = 16 * 2**20  # in total
MAX_PROCESS_COUNT = 64  # that publish to one destination at the same time
FILE_SYSTEM_ERRORS = ("SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY")
MEMORY = ":memory:"


class MessageSpool:
    """Holds an exclusive lock on its file until it is closed. The caller serializes calls."""

    def __init__(self, path: Path | str, slot: int = 0) -> None:
        self.path, self.slot = path, slot
        self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            self._initialize_schema()
            self._verify_messages()
        except Exception:
            self._database.close()
            raise

    @classmethod
    def open(cls, destination: str) -> "MessageSpool":
        """Open the spool for `destination`. Concurrent processes get consecutive slots."""
        digest = hashlib.sha256(destination.encode()).hexdigest()[:16]
        try:
            for slot in range(MAX_PROCESS_COUNT):
                path = get_state_directory() / f"mqtt-{digest}-{slot}.sqlite"
                if (spool := cls._open_unless_locked(path, slot)) is not None:
                    return spool
            raise OSError(f"{MAX_PROCESS_COUNT} spools are locked")
        except (OSError, sqlite3.Error) as error:
            log_message(
                f"Cannot open the MQTT spool: {summarize_error(error)}. Undelivered readings wait "
                "in memory only; set XDG_STATE_HOME to a writable directory"
            )
        return cls(MEMORY)

    @classmethod
    def _open_unless_locked(cls, path: Path, slot: int) -> "MessageSpool | None":
        try:
            return cls(path, slot)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_BUSY"):
                return None
            if name.startswith(FILE_SYSTEM_ERRORS):
                raise
        damaged_path = path.replace(path.with_suffix(".damaged"))
        log_message(f"The MQTT spool is damaged; it was moved to {damaged_path}")
        return cls(path, slot)

    def __len__(self) -> int:
        return self._message_count

    def append(self, message: Message) -> int:
        """Store `message` durably. Return how many of the oldest were dropped to make room."""
        dropped_count = 0
        self._database.execute("PRAGMA synchronous = FULL")
        with self._database:
            self._database.execute("INSERT INTO messages (topic, payload) VALUES (?, ?)", message)
            self._message_count += 1
            self._payload_bytes += len(message.payload)
            while len(self) > MAX_MESSAGE_COUNT or self._payload_bytes > MAX_PAYLOAD_BYTES:
                self._delete_row(*self._database.execute("SELECT min(id) FROM messages").fetchone())
                dropped_count += 1
        return dropped_count

    def get_oldest(self, excluded_topics: Collection[str] = ()) -> tuple[int, Message] | None:
        """Return the row id and message of the oldest entry outside `excluded_topics`."""
        placeholders = ",".join("?" * len(excluded_topics))
        row = self._database.execute(
            f"SELECT id, topic, payload FROM messages WHERE topic NOT IN ({placeholders}) "
            "ORDER BY id LIMIT 1",
            tuple(excluded_topics),
        ).fetchone()
        return (row[0], Message(*row[1:])) if row else None

    def list_topics(self) -> set[str]:
        return {topic for (topic,) in self._database.execute("SELECT DISTINCT topic FROM messages")}

    def remove(self, row_id: int) -> None:
        # Not synced: a removal that a power cut undoes only repeats a message.
        self._database.execute("PRAGMA synchronous = NORMAL")
        with self._database:
            self._delete_row(row_id)

    def close(self) -> None:
        self._database.close()

    def _initialize_schema(self) -> None:
        self._database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;")
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InkreadError(f"{self.path} has the newer format {version}. Upgrade inkread")
        if version == 0:
            self._database.executescript(
                "BEGIN; CREATE TABLE messages "
                "(id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT, payload TEXT); "
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )

    def _verify_messages(self) -> None:
        """Count the messages. A damaged row could never be published or removed, so it raises."""
        if self._database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("integrity check failed")
        self._message_count = self._payload_bytes = 0
        for _, topic, payload in self._database.execute("SELECT id, topic, payload FROM messages"):
            is_text = isinstance(topic, str) and isinstance(payload, str)
            if not (is_text and re.fullmatch(r"[^+#\0]+", topic)):
                raise sqlite3.DatabaseError("invalid message")
            self._message_count += 1
            self._payload_bytes += len(payload)

    def _delete_row(self, row_id: int) -> None:
        query = "SELECT length(payload) FROM messages WHERE id = ?"
        if row := self._database.execute(query, (row_id,)).fetchone():
            self._database.execute("DELETE FROM messages WHERE id = ?", (row_id,))
            self._message_count -= 1
            self._payload_bytes -= row[0]

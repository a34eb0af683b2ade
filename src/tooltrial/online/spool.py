"""What `watch` has acknowledged and not finished with, in SQLite: it survives a kill, and takes no memory."""

import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tooltrial.online.spans import Span
from tooltrial.records.run_writer import as_line

SPOOL_FILE = "spool.sqlite"
MAX_TRACE_SPANS = 5000
MAX_TRACE_BYTES = 32 * 2**20
_ROUND_TRACES, _ROUND_BYTES = 200, 8 * 2**20

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA journal_size_limit = 67108864;
CREATE TABLE IF NOT EXISTS spans (trace_id TEXT, span_id TEXT, span BLOB, UNIQUE (trace_id, span_id));
CREATE TABLE IF NOT EXISTS traces (
    trace_id TEXT PRIMARY KEY,
    spans INTEGER DEFAULT 0,
    bytes INTEGER DEFAULT 0,
    was_cut INTEGER DEFAULT 0,
    last_span_at REAL,
    due_at REAL,    -- when to make its trial; NULL once that is done
    keep_until REAL,  -- when to drop its spans; with both NULL the trace is closed
    trial_id TEXT
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS due ON traces (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS kept ON traces (keep_until) WHERE keep_until IS NOT NULL;
CREATE TABLE IF NOT EXISTS unjudged (
    number INTEGER PRIMARY KEY AUTOINCREMENT, trace_id TEXT UNIQUE, queued_at REAL, task BLOB, trial BLOB
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
"""


class Trace(NamedTuple):
    id: str
    size: tuple[int, int]
    """Its spans and whether it was cut: when these have changed, it must be read again."""
    last_span_at: float
    trial_id: str | None
    spans: list[Span]


class Outcome(NamedTuple):
    trace: Trace
    trial_id: str | None
    due_at: float | None = None
    keep_until: float | None = None
    unjudged: tuple[bytes, bytes] | None = None


class Spool:
    """Blocking, and for one thread at a time. Each method is one transaction."""

    def __init__(self, folder: Path) -> None:
        self._db = sqlite3.connect(folder / SPOOL_FILE, check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, spans: Sequence[Span], settle: float) -> Counter[str]:
        """On disk when it returns. Counts the spans that were refused, by the reason."""
        by_trace: dict[str, list[Span]] = {}
        for span in spans:
            by_trace.setdefault(span.trace_id, []).append(span)
        refused: Counter[str] = Counter()
        with self._db:
            for trace_id, of_trace in by_trace.items():
                self._add_to_trace(trace_id, of_trace, settle, refused)
        return refused

    def due(self, now: float) -> list[Trace]:
        """The next traces that have been quiet for long enough; as many as fit in one round."""
        rows = self._db.execute(
            "SELECT trace_id, spans, was_cut, bytes, last_span_at, trial_id FROM traces "
            "WHERE due_at <= ? ORDER BY due_at LIMIT ?",
            (now, _ROUND_TRACES),
        ).fetchall()
        traces, room = [], _ROUND_BYTES
        for trace_id, count, was_cut, size, last_span_at, trial_id in rows:
            traces.append(Trace(trace_id, (count, was_cut), last_span_at, trial_id, self.spans_of(trace_id)))
            if (room := room - size) < 0:
                break
        return traces

    def spans_of(self, trace_id: str) -> list[Span]:
        lines = self._db.execute("SELECT span FROM spans WHERE trace_id = ?", (trace_id,))
        return [Span.model_validate_json(line) for (line,) in lines]

    def finish(self, outcomes: Sequence[Outcome], alerts: str) -> None:
        """A trace that has grown since it was read stays due."""
        with self._db:
            for trace, trial_id, due_at, keep_until, unjudged in outcomes:
                self._db.execute("UPDATE traces SET trial_id = ? WHERE trace_id = ?", (trial_id, trace.id))
                self._db.execute(
                    "UPDATE traces SET due_at = ?, keep_until = ? WHERE trace_id = ? AND spans = ? AND was_cut = ?",
                    (due_at, keep_until, trace.id, *trace.size),
                )
                if unjudged:
                    self._db.execute(
                        "INSERT OR REPLACE INTO unjudged (trace_id, queued_at, task, trial) VALUES (?, ?, ?, ?)",
                        (trace.id, time.time(), *unjudged),
                    )
            self._note_alerts(alerts)

    def drop_expired(self, now: float) -> None:
        """The id of a trace that became a trial is kept for good, so that a stray span cannot replace the trial."""
        with self._db:
            while ids := self._db.execute(
                "SELECT trace_id FROM traces WHERE keep_until <= ? LIMIT 1000", (now,)
            ).fetchall():
                self._db.executemany("DELETE FROM spans WHERE trace_id = ?", ids)
                self._db.executemany("DELETE FROM traces WHERE trace_id = ? AND trial_id IS NULL", ids)
                self._db.executemany("UPDATE traces SET keep_until = NULL WHERE trace_id = ?", ids)

    def count_due(self, now: float) -> int:
        return int(self._db.execute("SELECT count(*) FROM traces WHERE due_at <= ?", (now,)).fetchone()[0])

    def next_unjudged(self, after: int) -> tuple[int, bytes, bytes] | None:
        query = "SELECT number, task, trial FROM unjudged WHERE number > ? ORDER BY number LIMIT 1"
        row: tuple[int, bytes, bytes] | None = self._db.execute(query, (after,)).fetchone()
        return row

    def judged(self, number: int, alerts: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM unjudged WHERE number = ?", (number,))
            self._note_alerts(alerts)

    def judge_backlog(self, now: float) -> tuple[int, float]:
        """How many trials wait, and for how many seconds the oldest has."""
        count = self._db.execute("SELECT count(*) FROM unjudged").fetchone()[0]
        oldest = self._db.execute("SELECT queued_at FROM unjudged ORDER BY number LIMIT 1").fetchone()
        return count, now - oldest[0] if oldest else 0.0

    def alerts(self) -> str | None:
        row = self._db.execute("SELECT value FROM notes WHERE name = 'alerts'").fetchone()
        return str(row[0]) if row else None

    def save_alerts(self, alerts: str) -> None:
        with self._db:
            self._note_alerts(alerts)

    def _note_alerts(self, alerts: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO notes VALUES ('alerts', ?)", (alerts,))

    def _add_to_trace(self, trace_id: str, spans: list[Span], settle: float, refused: Counter[str]) -> None:
        row = self._db.execute(
            "SELECT spans, bytes, was_cut, coalesce(due_at, keep_until) FROM traces WHERE trace_id = ?", (trace_id,)
        ).fetchone()
        if row and row[3] is None:
            refused["their trace was closed long ago"] += len(spans)
            return
        count, size, was_cut = before = row[:3] if row else (0, 0, 0)
        for span in spans:
            line = as_line(span)
            if count >= MAX_TRACE_SPANS or size + len(line) > MAX_TRACE_BYTES:
                held = "SELECT 1 FROM spans WHERE trace_id = ? AND span_id = ?"
                if not self._db.execute(held, (trace_id, span.span_id)).fetchone():
                    refused[f"a trace may hold {MAX_TRACE_SPANS:,} spans and {MAX_TRACE_BYTES // 2**20} MiB"] += 1
                    was_cut = 1
            elif self._db.execute(
                "INSERT OR IGNORE INTO spans VALUES (?, ?, ?)", (trace_id, span.span_id, line)
            ).rowcount:
                count, size = count + 1, size + len(line)
        if (count, size, was_cut) != before:
            now = time.time()
            self._db.execute("INSERT OR IGNORE INTO traces (trace_id) VALUES (?)", (trace_id,))
            self._db.execute(
                "UPDATE traces SET spans = ?, bytes = ?, was_cut = ?, last_span_at = ?, due_at = ?, keep_until = NULL "
                "WHERE trace_id = ?",
                (count, size, was_cut, now, now + settle, trace_id),
            )

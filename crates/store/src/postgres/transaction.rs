//! One transaction on a room. Writers queue for a lock on the room's row, which puts its events in
//! one order.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    thread,
    time::{Duration, Instant},
};

use amr_base::{Error, Lock, Result, files};
use tokio_postgres::{Row, SimpleQueryMessage, error::SqlState, types::Type};

use super::{
    PostgresStore,
    database::{Params, PooledConnection, bigint, text},
    error::{DbError, DbResult},
    lease, migrations,
    server::RECONNECT_DELAY,
};
use crate::{
    Commit, FORMAT, Index, Line, MachineStatus, Order, Reader, Writer, require_known_format,
    to_i64, words,
};

const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// The first time-out keeps a writer that is cut off from holding up the room. The second ends a
/// wait for the lock now and then, because a long wait would look like a server that has gone.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL lock_timeout = '2s'";
/// For how long the server is asked about a commit that got no answer.
const COMMIT_CHECK_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_BATCH_LINES: usize = 200;
const MAX_BATCH_BYTES: usize = 512 * 1024;
/// The most text that is indexed for one line. A `tsvector` holds only 1 MiB.
const MAX_WORD_BYTES: usize = 900_000;

pub struct Transaction<'a> {
    connection: PooledConnection,
    store: &'a PostgresStore,
    /// The id of the room's row.
    room: i64,
    format: u32,
    head: RefCell<(u64, String)>,
    unsent: RefCell<Batch>,
}

/// Changes that go to the server together, as one statement.
#[derive(Default)]
struct Batch {
    seqs: Vec<i64>,
    chains: Vec<String>,
    jsons: Vec<String>,
    words: Vec<String>,
    tagged: BTreeSet<(Vec<u8>, i64)>,
    untagged: Vec<(Vec<u8>, i64)>,
    snapshot: Option<String>,
}

impl Batch {
    fn is_full(&self) -> bool {
        self.seqs.len() >= MAX_BATCH_LINES
            || self.jsons.iter().map(String::len).sum::<usize>() >= MAX_BATCH_BYTES
    }

    fn add(&mut self, line: &Line, index: &Index) {
        let seq = to_i64(line.seq);
        let mut words = words::terms(&index.text);
        words.truncate(words.floor_char_boundary(MAX_WORD_BYTES));
        self.seqs.push(seq);
        self.chains.push(line.chain.clone());
        self.jsons.push(line.json.clone());
        self.words.push(words.trim_end().to_owned());
        self.tagged.extend(index.tags.iter().map(|tag| (tag.clone().into_bytes(), seq)));
        let earlier = index.tag_earlier.iter();
        self.tagged.extend(earlier.map(|(tag, seq)| (tag.clone().into_bytes(), to_i64(*seq))));
        for (tag, seq) in &index.untag {
            let old = (tag.clone().into_bytes(), to_i64(*seq));
            if !self.tagged.remove(&old) {
                self.untagged.push(old);
            }
        }
    }
}

impl<'a> Transaction<'a> {
    pub fn read(store: &'a PostgresStore) -> Result<Self> {
        loop {
            let transaction = Self::begin(store, BEGIN_READ, "")
                .map_err(|error| store.database.explain(error))?;
            if transaction.format == FORMAT {
                return Ok(transaction);
            }
            drop(transaction);
            // Starting to write migrates the room.
            drop(Self::write(store)?);
        }
    }

    pub fn write(store: &'a PostgresStore) -> Result<Self> {
        loop {
            let transaction = Self::lock_room(store)?;
            if transaction.format == FORMAT {
                return Ok(transaction);
            }
            let Self { connection, room, format, .. } = transaction;
            migrations::run(&connection, room, format, &store.channel())
                .and_then(|()| connection.commit())
                .map_err(|error| store.database.explain(error))?;
        }
    }

    /// Starts a transaction that holds the lock on the room's row.
    fn lock_room(store: &'a PostgresStore) -> Result<Self> {
        let start = Instant::now();
        loop {
            match Self::begin(store, BEGIN_WRITE, "FOR UPDATE") {
                Err(error)
                    if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE)
                        && start.elapsed() < Lock::TIMEOUT => {}
                begun => return begun.map_err(|error| store.database.explain(error)),
            }
        }
    }

    /// Renames the room, and starts an empty one in its place. It also returns the old room's new name.
    pub fn replace_log(store: &'a PostgresStore) -> Result<(Self, String)> {
        let old = Self::write(store)?;
        let aside = files::random_hex(8);
        let sql =
            "UPDATE amr.rooms SET key = $2, name = 'replaced-' || $2, origin = NULL, root = NULL
                   FROM amr.rooms AS was WHERE rooms.id = $1 AND was.id = $1
                   RETURNING rooms.name, was.name, was.origin, was.root";
        let was = old.query(sql, &[text(&aside)])?.remove(0);
        let [name, origin, root] = [1, 2, 3].map(|column| was.get::<_, Option<String>>(column));
        let sql = format!(
            "INSERT INTO amr.rooms (key, name, origin, root, format)
             VALUES ($2, $3, $4, $5, {FORMAT}) RETURNING id"
        );
        let params = &[text(&store.key), text(&name), text(&origin), text(&root)];
        let room = old.query(&sql, params)?.remove(0).get(0);
        Ok((Self { room, head: RefCell::default(), ..old }, was.get(0)))
    }

    fn begin(store: &'a PostgresStore, begin: &str, lock: &str) -> DbResult<Self> {
        // The clock is read last, so that a writer's time is never before that of the writer it
        // waited for.
        let sql = format!(
            "{begin}; SELECT id, format, head, chain FROM amr.rooms WHERE key = '{}' {lock};
             SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::bigint",
            store.key.replace(|c: char| !c.is_ascii_hexdigit(), "")
        );
        let (connection, answers) = store.database.checkout(|connection| connection.begin(&sql))?;
        let rows = answers.iter().filter_map(|answer| match answer {
            SimpleQueryMessage::Row(row) => Some(row),
            _ => None,
        });
        let fields: Vec<&str> =
            rows.flat_map(|row| (0..row.len()).flat_map(|at| row.get(at))).collect();
        let [room, format, head, chain, now] = fields[..] else {
            return Err(DbError::Refused(Error::new(
                format!("The room is no longer in the database {}.", store.database),
                "Try again. If it is gone for good, `amr import` a transcript, and restart the agents.",
            )));
        };
        let number = |digits: &str| digits.parse::<u64>().unwrap_or_default();
        let format = format.parse().unwrap_or(u32::MAX);
        require_known_format(format, &store.database).map_err(DbError::Refused)?;
        store.database.clock().set(to_i64(number(now)));
        let room = to_i64(number(room));
        let head = RefCell::new((number(head), chain.to_owned()));
        Ok(Self { connection, store, room, format, head, unsent: RefCell::default() })
    }

    /// Sends any unsent changes, and then runs the query. `$1` is the room's id, and `params`
    /// follow it.
    fn query(&self, sql: &str, params: &Params<'_>) -> Result<Vec<Row>> {
        self.send_batch()?;
        let params = [&[(&self.room as _, Type::INT8)], params].concat();
        self.connection.query(sql, &params).map_err(|error| self.store.database.explain(error))
    }

    fn lines(&self, sql: &str, params: &Params<'_>) -> Result<Vec<Line>> {
        let line = |row: &Row| Line { seq: seq_of(row), chain: row.get(1), json: row.get(2) };
        Ok(self.query(sql, params)?.iter().map(line).collect())
    }

    fn send_batch(&self) -> Result<()> {
        let batch = self.unsent.take();
        if batch.seqs.is_empty() && batch.snapshot.is_none() {
            return Ok(());
        }
        let sql = "
            WITH appended AS (
                INSERT INTO amr.events
                SELECT $1, seq, chain, json, array_to_tsvector(string_to_array(words, ' '))
                FROM unnest($2, $3, $4, $5) AS line (seq, chain, json, words)
            ), tagged AS (
                INSERT INTO amr.tags SELECT $1, * FROM unnest($6, $7)
            ), untagged AS (
                DELETE FROM amr.tags WHERE ctid = ANY (ARRAY (
                    SELECT (SELECT ctid FROM amr.tags WHERE room = $1 AND tag = old.tag AND seq = old.seq)
                    FROM unnest($8, $9) AS old (tag, seq)))
            )
            UPDATE amr.rooms SET head = $10, chain = $11, snapshot = coalesce($12, snapshot)
            WHERE id = $1 RETURNING pg_notify($13, '')";
        let (tags, tag_seqs): (Vec<_>, Vec<_>) = batch.tagged.into_iter().unzip();
        let (untags, untag_seqs): (Vec<_>, Vec<_>) = batch.untagged.into_iter().unzip();
        let (head, chain) = self.head()?;
        let head = to_i64(head);
        let channel = self.store.channel();
        let params: &Params<'_> = &[
            (&batch.seqs, Type::INT8_ARRAY),
            (&batch.chains, Type::TEXT_ARRAY),
            (&batch.jsons, Type::TEXT_ARRAY),
            (&batch.words, Type::TEXT_ARRAY),
            (&tags, Type::BYTEA_ARRAY),
            (&tag_seqs, Type::INT8_ARRAY),
            (&untags, Type::BYTEA_ARRAY),
            (&untag_seqs, Type::INT8_ARRAY),
            bigint(&head),
            text(&chain),
            text(&batch.snapshot),
            text(&channel),
        ];
        self.query(sql, params).map(drop)
    }
}

fn seq_of(row: &Row) -> u64 {
    row.get::<_, i64>(0).unsigned_abs()
}

impl Reader for Transaction<'_> {
    fn head(&self) -> Result<(u64, String)> {
        Ok(self.head.borrow().clone())
    }

    fn after(&self, seq: u64, limit: usize) -> Result<Vec<Line>> {
        if seq >= self.head.borrow().0 {
            return Ok(Vec::new());
        }
        let sql = "SELECT seq, chain, json FROM amr.events WHERE room = $1 AND seq > $2 ORDER BY seq LIMIT $3";
        self.lines(sql, &[bigint(&to_i64(seq)), bigint(&to_i64(limit))])
    }

    fn tagged(&self, tag: &str, order: Order, limit: usize) -> Result<Vec<Line>> {
        let sql = format!(
            "SELECT seq, chain, json FROM amr.events WHERE room = $1 AND seq = ANY (ARRAY (
                 SELECT seq FROM amr.tags WHERE room = $1 AND tag = $2 ORDER BY seq {order} LIMIT $3))
             ORDER BY seq {order}"
        );
        self.lines(&sql, &[(&tag.as_bytes(), Type::BYTEA), bigint(&to_i64(limit))])
    }

    fn tagged_before(&self, tag: &str, before: u64, limit: usize) -> Result<Vec<u64>> {
        let sql = "SELECT seq FROM amr.tags WHERE room = $1 AND tag = $2 AND seq < $3 ORDER BY seq DESC LIMIT $4";
        let tag = (&tag.as_bytes() as _, Type::BYTEA);
        let rows = self.query(sql, &[tag, bigint(&to_i64(before)), bigint(&to_i64(limit))])?;
        Ok(rows.iter().map(seq_of).collect())
    }

    fn search(
        &self,
        query: &str,
        tag: Option<&str>,
        before: u64,
        limit: usize,
    ) -> Result<Vec<Line>> {
        let either = |word: words::Sought| format!("('{}':* | '{}')", word.start, word.stem);
        let wanted: Vec<String> = words::sought(query).into_iter().map(either).collect();
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT seq, chain, json FROM amr.events
                   WHERE room = $1 AND length(words) > 0 AND words @@ $2::tsquery AND seq < $4
                   AND ($3 IS NULL OR seq IN (SELECT seq FROM amr.tags WHERE room = $1 AND tag = $3))
                   ORDER BY seq DESC LIMIT $5";
        let query = wanted.join(" & ");
        let tag = tag.map(str::as_bytes);
        self.lines(
            sql,
            &[text(&query), (&tag, Type::BYTEA), bigint(&to_i64(before)), bigint(&to_i64(limit))],
        )
    }

    fn snapshot(&self) -> Result<Option<String>> {
        let rows = self.query("SELECT snapshot FROM amr.rooms WHERE id = $1", &[])?;
        Ok(rows.first().and_then(|row| row.get(0)))
    }

    fn machine_statuses(&self) -> Result<Vec<MachineStatus>> {
        let sql = format!(
            "SELECT machine, json, lease IN ({}) FROM amr.postings JOIN amr.rooms USING (key)
             WHERE id = $1 ORDER BY machine",
            lease::HELD_LOCKS
        );
        let status = |row: &Row| MachineStatus {
            machine: row.get(0),
            json: row.get(1),
            is_live: row.get(2),
        };
        Ok(self.query(&sql, &[])?.iter().map(status).collect())
    }
}

impl Writer for Transaction<'_> {
    fn append(&self, line: &Line, index: &Index) -> Result<()> {
        if self.unsent.borrow().is_full() {
            self.send_batch()?;
        }
        self.unsent.borrow_mut().add(line, index);
        self.head.replace((line.seq, line.chain.clone()));
        Ok(())
    }

    fn replace(&self, lines: &[(Line, Index)]) -> Result<()> {
        let sql = "
            WITH tagged AS (
                INSERT INTO amr.tags SELECT $1, * FROM unnest($5, $6) ON CONFLICT DO NOTHING
            ), untagged AS (
                DELETE FROM amr.tags WHERE room = $1 AND (tag, seq) IN (SELECT * FROM unnest($7, $8))
            )
            UPDATE amr.events SET json = line.json, words = array_to_tsvector(string_to_array(line.words, ' '))
            FROM unnest($2, $3, $4) AS line (seq, json, words) WHERE room = $1 AND events.seq = line.seq";
        let mut rest = lines.iter().peekable();
        while rest.peek().is_some() {
            let mut batch = Batch::default();
            while let Some((line, index)) = rest.next_if(|_| !batch.is_full()) {
                batch.add(line, index);
            }
            let (tags, tag_seqs): (Vec<_>, Vec<_>) = batch.tagged.into_iter().unzip();
            let (untags, untag_seqs): (Vec<_>, Vec<_>) = batch.untagged.into_iter().unzip();
            let params: &Params<'_> = &[
                (&batch.seqs, Type::INT8_ARRAY),
                (&batch.jsons, Type::TEXT_ARRAY),
                (&batch.words, Type::TEXT_ARRAY),
                (&tags, Type::BYTEA_ARRAY),
                (&tag_seqs, Type::INT8_ARRAY),
                (&untags, Type::BYTEA_ARRAY),
                (&untag_seqs, Type::INT8_ARRAY),
            ];
            self.query(sql, params)?;
        }
        Ok(())
    }

    fn put_snapshot(&self, snapshot: &str) -> Result<()> {
        self.unsent.borrow_mut().snapshot = Some(snapshot.to_owned());
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<Commit> {
        self.send_batch()?;
        let Self { connection, store, head, .. } = *self;
        let outage = match connection.commit() {
            Ok(()) => return Ok(Commit::Done),
            Err(error) if error.is_outage() => store.database.explain(error),
            Err(error) => return Err(store.database.explain(error)),
        };
        // The commit got no answer, so the log is asked whether it has the last line.
        let (seq, chain) = head.into_inner();
        let start = Instant::now();
        while start.elapsed() < COMMIT_CHECK_TIMEOUT {
            // Once the lock is ours again, the transaction has ended one way or the other.
            match Transaction::write(store).and_then(|log| log.has_line(seq, &chain)) {
                Ok(true) => return Ok(Commit::Done),
                Ok(false) => return Err(outage),
                Err(_) => thread::sleep(RECONNECT_DELAY / 2),
            }
        }
        Ok(Commit::Unknown(outage))
    }
}

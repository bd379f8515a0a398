//! The store as one SQLite file that many processes share.
//!
//! SQLite syncs each commit before any reader can see it.

mod migrations;

use std::path::{Path, PathBuf};

use amr_base::{Error, Lock, Result, files};
use rusqlite::{Connection, ErrorCode, Params, Row, TransactionBehavior, config::DbConfig};

use crate::{
    Commit, FORMAT, Index, Line, Listener, Order, Reader, Store, Writer, require_known_format,
    signal::Signal, to_i64, words,
};

/// Without `fullfsync`, macOS leaves a commit in the drive's cache. The page cache is kept to
/// 512 KiB because each agent's server has several connections.
const SETTINGS: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -512";

pub struct SqliteStore {
    connection: Connection,
    path: PathBuf,
    signal: Signal,
}

impl SqliteStore {
    /// Opens the database in the room's folder. It creates both if need be, and migrates an older room.
    pub fn open(folder: &Path) -> Result<Self> {
        files::create_private_dir(folder)?;
        let path = folder.join("room.db");
        let connection = Connection::open(&path).map_err(|error| explain(error, &path))?;
        let mut store = Self { connection, path, signal: Signal::new(folder) };
        store.check(store.connection.busy_timeout(Lock::TIMEOUT))?;
        store.check(store.connection.execute_batch(SETTINGS))?;
        // Without this, SQLite compiles a query anew each time that its `LIMIT ?` is given a value.
        store.check(store.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true))?;
        if store.known_format()? < FORMAT {
            store.migrate()?;
        }
        Ok(store)
    }

    fn migrate(&mut self) -> Result<()> {
        let _write_lock = self.write_lock()?;
        self.check(self.connection.execute_batch("PRAGMA journal_mode = WAL"))?;
        migrations::run(&mut self.connection).map_err(|error| explain(error, &self.path))?;
        // This makes waiting processes of an older AMR find out that they are outdated.
        self.signal.notify();
        Ok(())
    }

    /// The database's format, or an error if it is newer than this AMR's.
    fn known_format(&self) -> Result<u32> {
        let format = self.check(migrations::stored_format(&self.connection))?;
        require_known_format(format, self.path.display())?;
        Ok(format)
    }

    /// Writers queue for this lock, because SQLite's own retrying starves some of them under load.
    fn write_lock(&self) -> Result<Lock> {
        Lock::acquire(&self.path.with_file_name("write.lock"))
    }

    fn begin(&self, write_lock: Option<Lock>) -> Result<Box<Transaction<'_>>> {
        let behavior = match write_lock {
            Some(_) => TransactionBehavior::Immediate,
            None => TransactionBehavior::Deferred,
        };
        let inner = self.check(rusqlite::Transaction::new_unchecked(&self.connection, behavior))?;
        // A newer AMR may have migrated the room since this process opened it.
        self.known_format()?;
        Ok(Box::new(Transaction { inner, write_lock, store: self }))
    }

    fn check<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|error| explain(error, &self.path))
    }
}

/// Turns SQLite's error into one that says what to do.
fn explain(error: rusqlite::Error, path: &Path) -> Error {
    let remedy = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "Free some disk space and try again.",
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "Close any other program that has it open, and try again."
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => &format!(
            "Rebuild the room with `amr import --replace \"{}\"`.",
            path.with_file_name("transcript.jsonl").display()
        ),
        _ => "Check that its folder can be written to and that the disk has space, and try again.",
    };
    Error::storage(format!("The room's database {} failed: {error}.", path.display()), remedy)
        .with_source(error)
}

impl Store for SqliteStore {
    fn read(&mut self) -> Result<Box<dyn Reader + '_>> {
        Ok(self.begin(None)?)
    }

    fn write(&mut self) -> Result<Box<dyn Writer + '_>> {
        Ok(self.begin(Some(self.write_lock()?))?)
    }

    fn listen(&self) -> Result<Box<dyn Listener>> {
        Ok(Box::new(self.signal.listen()?))
    }

    fn notify_listeners(&self) {
        self.signal.notify();
    }

    fn purge(&mut self) -> Result<()> {
        let _write_lock = self.write_lock()?;
        let rewrite = "INSERT INTO words (words) VALUES ('optimize'); VACUUM";
        self.check(self.connection.execute_batch(rewrite))?;
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        if self.check(self.connection.query_row(checkpoint, [], |row| row.get(0)))? {
            let cause = format!("Another program is still reading {}.", self.path.display());
            return Err(Error::storage(cause, "Let it finish, or close it."));
        }
        Ok(())
    }
}

struct Transaction<'a> {
    inner: rusqlite::Transaction<'a>,
    /// Fields are dropped in order, so the lock is released only after a rollback.
    write_lock: Option<Lock>,
    store: &'a SqliteStore,
}

type ReadRow<T> = fn(&Row<'_>) -> rusqlite::Result<T>;

impl Transaction<'_> {
    fn rows<T>(&self, sql: &str, params: impl Params, read: ReadRow<T>) -> Result<Vec<T>> {
        let mut statement = self.store.check(self.inner.prepare_cached(sql))?;
        self.store.check(statement.query_map(params, read).and_then(Iterator::collect))
    }

    fn lines(&self, sql: &str, params: impl Params) -> Result<Vec<Line>> {
        self.rows(sql, params, |row| {
            Ok(Line { seq: row.get(0)?, chain: row.get(1)?, json: row.get(2)? })
        })
    }

    fn index(&self, line: &Line, index: &Index) -> Result<()> {
        for tag in &index.tags {
            self.execute("INSERT OR IGNORE INTO tags VALUES (?, ?)", (tag, line.seq))?;
        }
        for (tag, seq) in &index.tag_earlier {
            self.execute("INSERT OR IGNORE INTO tags VALUES (?, ?)", (tag, to_i64(*seq)))?;
        }
        for (tag, seq) in &index.untag {
            self.execute("DELETE FROM tags WHERE tag = ? AND seq = ?", (tag, to_i64(*seq)))?;
        }
        if !index.text.is_empty() {
            let sql = "INSERT INTO words (rowid, text) VALUES (?, ?)";
            self.execute(sql, (line.seq, words::terms(&index.text)))?;
        }
        Ok(())
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        let statement = self.inner.prepare_cached(sql);
        self.store.check(statement.and_then(|mut statement| statement.execute(params))).map(drop)
    }
}

impl Reader for Transaction<'_> {
    fn head(&self) -> Result<(u64, String)> {
        let sql = "SELECT seq, chain FROM events ORDER BY seq DESC LIMIT 1";
        Ok(self.rows(sql, [], |row| row.try_into())?.pop().unwrap_or_default())
    }

    fn after(&self, seq: u64, limit: usize) -> Result<Vec<Line>> {
        let sql = "SELECT seq, chain, json FROM events WHERE seq > ? ORDER BY seq LIMIT ?";
        self.lines(sql, (to_i64(seq), to_i64(limit)))
    }

    fn tagged(&self, tag: &str, order: Order, limit: usize) -> Result<Vec<Line>> {
        let sql = format!(
            "SELECT seq, chain, json FROM tags JOIN events USING (seq)
             WHERE tag = ? ORDER BY tags.seq {order} LIMIT ?"
        );
        self.lines(&sql, (tag, to_i64(limit)))
    }

    fn tagged_before(&self, tag: &str, before: u64, limit: usize) -> Result<Vec<u64>> {
        let sql = "SELECT seq FROM tags WHERE tag = ? AND seq < ? ORDER BY seq DESC LIMIT ?";
        self.rows(sql, (tag, to_i64(before), to_i64(limit)), |row| row.get(0))
    }

    fn search(
        &self,
        query: &str,
        tag: Option<&str>,
        before: u64,
        limit: usize,
    ) -> Result<Vec<Line>> {
        let either = |word: words::Sought| format!("(\"{}\"* OR \"{}\")", word.start, word.stem);
        let wanted: Vec<String> = words::sought(query).into_iter().map(either).collect();
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT seq, chain, json FROM events WHERE seq IN (
                       SELECT rowid FROM words WHERE words MATCH ?1 AND rowid < ?3
                       AND (?2 IS NULL OR EXISTS (SELECT 1 FROM tags WHERE tag = ?2 AND tags.seq = words.rowid))
                       ORDER BY rowid DESC LIMIT ?4)
                   ORDER BY seq DESC";
        self.lines(sql, (wanted.join(" AND "), tag, to_i64(before), to_i64(limit)))
    }

    fn snapshot(&self) -> Result<Option<String>> {
        Ok(self.rows("SELECT json FROM snapshot", [], |row| row.get(0))?.pop())
    }
}

impl Writer for Transaction<'_> {
    fn append(&self, line: &Line, index: &Index) -> Result<()> {
        self.execute("INSERT INTO events VALUES (?, ?, ?)", (line.seq, &line.chain, &line.json))?;
        self.index(line, index)
    }

    fn replace(&self, lines: &[(Line, Index)]) -> Result<()> {
        for (line, index) in lines {
            self.execute("UPDATE events SET json = ? WHERE seq = ?", (&line.json, line.seq))?;
            self.execute("DELETE FROM words WHERE rowid = ?", [line.seq])?;
            self.index(line, index)?;
        }
        Ok(())
    }

    fn put_snapshot(&self, snapshot: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO snapshot VALUES (1, ?)", [snapshot])
    }

    fn commit(self: Box<Self>) -> Result<Commit> {
        let Self { inner, write_lock, store } = *self;
        if let Err(error) = inner.commit() {
            // A commit whose sync failed is still at the end of the write-ahead log, where SQLite
            // would recover it at its next start. A write that changes nothing overwrites it.
            let _ = store.connection.pragma_update(None, "user_version", FORMAT);
            return Err(explain(error, &store.path));
        }
        drop(write_lock);
        store.signal.notify();
        Ok(Commit::Done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_database_is_in_wal_mode_and_syncs_every_commit() {
        let scratch = tempfile::tempdir().unwrap();
        drop(SqliteStore::open(scratch.path()).unwrap());
        let store = SqliteStore::open(scratch.path()).unwrap();
        let sql = "SELECT journal_mode, synchronous FROM pragma_journal_mode, pragma_synchronous";
        let settings = store.connection.query_row(sql, [], |row| <(String, u8)>::try_from(row));
        assert_eq!(settings.unwrap(), ("wal".to_owned(), 2));
    }
}

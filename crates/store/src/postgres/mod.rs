//! The store as a room in a PostgreSQL database, which many machines share.

mod database;
mod error;
mod lease;
mod migrations;
mod notifications;
mod rooms;
mod runtime;
mod server;
mod tls;
mod transaction;

use std::path::Path;

use amr_base::{Error, Result, files};

pub use self::{database::Database, lease::Lease, rooms::Identity};
use self::{
    database::{bigint, text},
    transaction::Transaction,
};
use crate::{FORMAT, Listener, Reader, Store, Writer, require_known_format, signal::Signal};

#[derive(Clone)]
pub struct PostgresStore {
    database: Database,
    /// The room's key, from [`Database::find`] or [`Database::find_or_create`].
    key: String,
    /// Wakes this machine's listeners.
    signal: Signal,
}

impl PostgresStore {
    /// `folder` is the room's folder on this machine, and is created if need be. This does not
    /// connect, so it works during an outage. An older room is migrated when its first transaction
    /// starts.
    pub fn open(database: &Database, key: &str, folder: &Path) -> Result<Self> {
        files::create_private_dir(folder)?;
        Ok(Self { database: database.clone(), key: key.to_owned(), signal: Signal::new(folder) })
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    /// Starts a transaction on a new, empty log. The old log is kept as a room of the returned
    /// name.
    pub fn replace_log(&self) -> Result<(Box<dyn Writer + '_>, String)> {
        let (transaction, old_name) = Transaction::replace_log(self)?;
        Ok((Box::new(transaction), old_name))
    }

    /// Queues for a job that only one process of the fleet may do at a time.
    pub fn lease(&self, name: &str) -> Lease {
        Lease::queue_for(&self.database, self.lock_id(name))
    }

    pub fn is_leased(&self, name: &str) -> Result<bool> {
        let sql = format!("SELECT WHERE $1 IN ({})", lease::HELD_LOCKS);
        Ok(!self.database.query(&sql, &[bigint(&self.lock_id(name))])?.is_empty())
    }

    /// Replaces the machine's status. It counts as live while the lease named after the machine is
    /// held.
    pub fn publish_status(&self, machine: &str, json: &str) -> Result<()> {
        let sql = format!(
            "WITH room AS (SELECT format FROM amr.rooms WHERE key = $1), changed AS (
                 INSERT INTO amr.postings SELECT $1, $2, $3, $4 FROM room WHERE format <= {FORMAT}
                 ON CONFLICT (key, machine) DO UPDATE SET json = $4 WHERE postings.json <> $4
                 RETURNING key)
             SELECT format, (SELECT pg_notify($5, '') FROM changed) FROM room"
        );
        let lock = self.lock_id(machine);
        let channel = self.channel();
        let params = &[text(&self.key), text(&machine), bigint(&lock), text(&json), text(&channel)];
        match self.database.query(&sql, params)?.first() {
            Some(row) => require_known_format(row.get::<_, i32>(0).unsigned_abs(), &self.database),
            None => Ok(()),
        }
    }

    fn lock_id(&self, name: &str) -> i64 {
        lease::lock_id(&format!("{} {name}", self.key))
    }

    fn channel(&self) -> String {
        format!("amr_{}", self.key)
    }
}

impl Store for PostgresStore {
    fn read(&mut self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(Transaction::read(self)?))
    }

    fn write(&mut self) -> Result<Box<dyn Writer + '_>> {
        Ok(Box::new(Transaction::write(self)?))
    }

    fn listen(&self) -> Result<Box<dyn Listener>> {
        let local = Box::new(self.signal.listen()?);
        Ok(Box::new(self.database.channel(&self.channel()).subscribe(local)))
    }

    fn notify_listeners(&self) {
        self.signal.notify();
    }

    fn purge(&mut self) -> Result<()> {
        // A plain VACUUM would only mark the old rows' space as free.
        let skipped = self.database.rewrite_tables(&["amr.events", "amr.rooms"])?;
        if skipped.is_empty() {
            return Ok(());
        }
        let cause = format!("This account may not rewrite the tables of {}.", self.database);
        Err(Error::storage(
            cause,
            format!("Have their owner run `VACUUM FULL {}`.", skipped.join(", ")),
        ))
    }
}

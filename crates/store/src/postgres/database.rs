//! A process's pool of connections to one database.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    fmt,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use amr_base::{Clock, Error, Result};
use futures_util::{FutureExt, TryStreamExt};
use tokio_postgres::{
    Client, Row, SimpleQueryMessage,
    types::{ToSql, Type},
};

use super::{
    error::{DbError, DbResult},
    notifications::Channel,
    runtime,
    server::{Connection, RESPONSE_TIMEOUT, Server},
};

const REWRITE_TIMEOUT: Duration = Duration::from_secs(600);
/// How many unused connections are kept. One change wakes each of the courier's threads, and
/// connecting costs more than all of their work.
const MAX_IDLE_CONNECTIONS: usize = 4;
/// For how long after a time-out requests fail at once, so that the steps of one call do not each
/// wait for the time-out again.
const FAIL_FAST_FOR: Duration = Duration::from_millis(500);

/// A statement's parameter, with its type in SQL.
pub type Param<'a> = (&'a (dyn ToSql + Sync), Type);
pub type Params<'a> = [Param<'a>];

pub fn text(value: &(dyn ToSql + Sync)) -> Param<'_> {
    (value, Type::TEXT)
}

pub fn bigint(value: &i64) -> Param<'_> {
    (value, Type::INT8)
}

#[derive(Clone)]
pub struct Database {
    pub(super) server: Arc<Server>,
    clock: Clock,
    pool: Arc<Mutex<Pool>>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    /// The notification channels that this process listens to, by name.
    channels: HashMap<String, Arc<Channel>>,
    timed_out_at: Option<Instant>,
}

/// A connection from the pool. Dropping it rolls back any open transaction, and returns it.
pub struct PooledConnection {
    database: Database,
    connection: RefCell<Option<Connection>>,
    is_in_transaction: Cell<bool>,
}

impl Database {
    /// Parses the URL. The first connection is made when one is needed.
    pub fn at(url: &str) -> Result<Self> {
        let server = Arc::new(Server::parse(url)?);
        Ok(Self { server, clock: Clock::default(), pool: Arc::default() })
    }

    /// The server's clock, which each transaction sets.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Checks that notifications and leases work at this address.
    pub fn require_sessions(&self) -> Result<()> {
        let server = self.server.clone();
        let checking = runtime::spawn(async move { server.connect_long_lived().await.map(drop) });
        let checked =
            runtime::wait(4 * RESPONSE_TIMEOUT, checking).and_then(std::result::Result::ok);
        checked.unwrap_or(Err(DbError::TimedOut)).map_err(|error| self.explain(error))
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn channel(&self, channel: &str) -> Arc<Channel> {
        let start = || Channel::start(self.server.clone(), channel);
        self.pool().channels.entry(channel.to_owned()).or_insert_with(start).clone()
    }

    /// Takes a connection from the pool, and runs a first step on it. If the connection died while
    /// it was idle, the step is tried on another, so it must be safe to repeat.
    pub(super) fn checkout<T>(
        &self,
        step: impl Fn(&PooledConnection) -> DbResult<T>,
    ) -> DbResult<(PooledConnection, T)> {
        if self.pool().timed_out_at.is_some_and(|at| at.elapsed() < FAIL_FAST_FOR) {
            return Err(DbError::TimedOut);
        }
        loop {
            let idle = self.pool().idle.pop();
            let was_idle = idle.is_some();
            let connection = idle.map_or_else(|| self.connect(), Ok)?;
            let connection = PooledConnection {
                database: self.clone(),
                connection: Some(connection).into(),
                is_in_transaction: false.into(),
            };
            match step(&connection) {
                Err(error @ DbError::Failed(_)) if was_idle && error.is_outage() => {}
                result => return result.map(|result| (connection, result)),
            }
        }
    }

    /// Runs one statement, which must be safe to repeat.
    pub(super) fn query(&self, sql: &str, params: &Params<'_>) -> Result<Vec<Row>> {
        let answer = self.checkout(|connection| connection.query(sql, params));
        answer.map(|(_, rows)| rows).map_err(|error| self.explain(error))
    }

    /// Writes each table anew, and returns those that the server passed over. It does that with only a
    /// warning, if the account does not own them.
    pub(super) fn rewrite_tables<'t>(&self, tables: &[&'t str]) -> Result<Vec<&'t str>> {
        let mut skipped = Vec::new();
        for table in tables {
            let file = || {
                let rows = self.query(&format!("SELECT pg_relation_filepath('{table}')"), &[])?;
                Ok::<_, Error>(rows.first().map(|row| row.get::<_, String>(0)))
            };
            let before = file()?;
            let vacuum = format!("VACUUM (FULL, ANALYZE) {table}");
            self.checkout(|connection| {
                connection.request_within(REWRITE_TIMEOUT, async |client| {
                    client.batch_execute(&vacuum).await
                })
            })
            .map_err(|error| self.explain(error))?;
            if file()? == before {
                skipped.push(*table);
            }
        }
        Ok(skipped)
    }

    pub(super) fn explain(&self, error: DbError) -> Error {
        error.explain(&self.server.label)
    }

    fn connect(&self) -> DbResult<Connection> {
        let server = self.server.clone();
        let connecting = runtime::spawn(async move { server.connect().await });
        let connected =
            runtime::wait(2 * RESPONSE_TIMEOUT, connecting).and_then(std::result::Result::ok);
        self.record_outcome(connected.unwrap_or(Err(DbError::TimedOut)))
    }

    /// Remembers a time-out. After any outage it closes the idle connections, which are dead too.
    fn record_outcome<T>(&self, answer: DbResult<T>) -> DbResult<T> {
        let mut pool = self.pool();
        pool.timed_out_at = matches!(answer, Err(DbError::TimedOut)).then(Instant::now);
        if answer.as_ref().is_err_and(DbError::is_outage) {
            pool.idle.clear();
        }
        answer
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.server.label)
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PooledConnection {
    pub fn query(&self, sql: &str, params: &Params<'_>) -> DbResult<Vec<Row>> {
        // The time-out applies to each row, so that a long result on a slow network does not exceed
        // it.
        let mut stream = pin!(self.request(async |client| {
            client.query_typed_raw(sql, params.iter().cloned()).await
        })?);
        std::iter::from_fn(|| self.request(async |_| stream.try_next().await).transpose()).collect()
    }

    /// Waits for one request's answer. After an outage the connection is closed for good.
    pub fn request<T>(
        &self,
        request: impl AsyncFnOnce(&Client) -> std::result::Result<T, tokio_postgres::Error>,
    ) -> DbResult<T> {
        self.request_within(RESPONSE_TIMEOUT, request)
    }

    fn request_within<T>(
        &self,
        timeout: Duration,
        request: impl AsyncFnOnce(&Client) -> std::result::Result<T, tokio_postgres::Error>,
    ) -> DbResult<T> {
        let mut connection = self.connection.borrow_mut();
        let client = &connection.as_ref().ok_or(DbError::TimedOut)?.client;
        let answer = runtime::wait(timeout, request(client));
        let answer = answer.map_or(Err(DbError::TimedOut), |answer| Ok(answer?));
        if answer.as_ref().is_err_and(DbError::is_outage) {
            *connection = None;
        }
        self.database.record_outcome(answer)
    }

    /// Runs `sql`, which starts a transaction and may hold its first statements too.
    pub fn begin(&self, sql: &str) -> DbResult<Vec<SimpleQueryMessage>> {
        self.is_in_transaction.set(true);
        self.request(async |client| client.simple_query(sql).await)
    }

    pub fn commit(self) -> DbResult<()> {
        self.is_in_transaction.set(false);
        self.request(async |client| client.batch_execute("COMMIT").await)
    }
}

impl Drop for PooledConnection {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        if self.is_in_transaction.get() {
            // Polling once sends the request. The next user's requests queue behind it.
            let _ = connection.client.batch_execute("ROLLBACK").now_or_never();
        }
        let mut pool = self.database.pool();
        // The oldest connection is closed rather than this one, whose rollback may not have been
        // sent yet.
        if pool.idle.len() >= MAX_IDLE_CONNECTIONS {
            pool.idle.remove(0);
        }
        pool.idle.push(connection);
    }
}

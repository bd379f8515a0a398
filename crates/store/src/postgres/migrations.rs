//! The tables, and the steps that bring a room of any earlier format up to date.
//!
//! The rooms of a database share its tables, but each has a format of its own. So upgrading AMR
//! for one project does not lock the other projects out.

use amr_base::Error;

use super::{
    database::{PooledConnection, bigint, text},
    error::{DbError, DbResult},
};
use crate::FORMAT;

/// Machines know a room by its `key`. When a room is replaced, the new room takes over the key.
const TABLES: &str = r#"
    CREATE TABLE amr.rooms (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        key text NOT NULL UNIQUE CHECK (key ~ '^[0-9a-f]{16}$'),
        name text NOT NULL UNIQUE,
        origin text,
        root text,
        format integer NOT NULL,
        head bigint NOT NULL DEFAULT 0,
        chain text NOT NULL DEFAULT '',
        snapshot text);
    CREATE TABLE amr.events (
        room bigint, seq bigint, chain text NOT NULL, json text NOT NULL, words tsvector NOT NULL,
        PRIMARY KEY (room, seq));
    CREATE INDEX ON amr.events USING gin (words) WHERE length(words) > 0;
    CREATE TABLE amr.tags (room bigint, tag bytea, seq bigint, PRIMARY KEY (room, tag, seq));
    CREATE TABLE amr.postings (
        key text, machine text, lease bigint NOT NULL, json text NOT NULL,
        PRIMARY KEY (key, machine));
"#;

/// The statements at index N take the room whose id is `$1` from format N + 1 to format N + 2.
/// Add to the end, and never change a step that was released. A step runs once for each room, so a
/// change to the tables must be safe to repeat, and must keep rooms of earlier formats working.
const MIGRATIONS: [&[&str]; FORMAT as usize - 1] = [
    // The snapshot of format 1 has an older shape, and the next write stores a new one.
    &["UPDATE amr.rooms SET snapshot = NULL WHERE id = $1"],
    // The index now has whole words beside their stems.
    &["INSERT INTO amr.tags SELECT id, 'unindexed'::bytea, head FROM amr.rooms
       WHERE id = $1 AND head > 0 ON CONFLICT DO NOTHING"],
];

/// Runs the steps that the room lacks, within a transaction that has locked the room's row.
pub fn run(connection: &PooledConnection, room: i64, format: u32, channel: &str) -> DbResult<()> {
    for statement in MIGRATIONS[format.saturating_sub(1) as usize..].concat() {
        connection.query(statement, &[bigint(&room)])?;
    }
    // The notification makes waiting processes of an older AMR find out that they are outdated.
    let sql =
        format!("UPDATE amr.rooms SET format = {FORMAT} WHERE id = $1 RETURNING pg_notify($2, '')");
    connection.query(&sql, &[bigint(&room), text(&channel)])?;
    Ok(())
}

/// Creates the schema and the tables, unless they exist.
pub fn create_tables(connection: &PooledConnection) -> DbResult<()> {
    let sql = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'amr'),
                      EXISTS (SELECT FROM pg_tables WHERE schemaname = 'amr' AND tablename = 'rooms'),
                      current_setting('server_encoding')";
    let row = connection.query(sql, &[])?.remove(0);
    let has_schema: bool = row.get(0);
    let has_tables: bool = row.get(1);
    let encoding: &str = row.get(2);
    if !["UTF8", "SQL_ASCII"].contains(&encoding) {
        let cause = format!("The database's encoding is {encoding}, which cannot hold all text.");
        return Err(DbError::Refused(Error::new(cause, "Create one with ENCODING 'UTF8'.")));
    }
    if has_tables {
        return Ok(());
    }
    let sql = if has_schema { TABLES.to_owned() } else { format!("CREATE SCHEMA amr; {TABLES}") };
    connection.request(async |client| client.batch_execute(&sql).await)
}

//! The tables, and the steps that bring a database of any earlier format up to date.

use rusqlite::{Connection, Result, TransactionBehavior};

use crate::FORMAT;

/// The step at index N takes a database from format N to format N + 1. A new database has format 0.
/// Add to the end, and never change a step that was released.
const MIGRATIONS: [&str; FORMAT as usize] = [
    "CREATE TABLE events (seq INTEGER PRIMARY KEY, chain TEXT NOT NULL, json TEXT NOT NULL) STRICT;
     CREATE TABLE tags (tag TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (tag, seq))
         STRICT, WITHOUT ROWID;
     CREATE TABLE snapshot (only INTEGER PRIMARY KEY CHECK (only = 1), json TEXT NOT NULL) STRICT;
     CREATE VIRTUAL TABLE words USING fts5 (
         text, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2');",
    // A room of format 1 may have a table of texts that wait to be indexed. Its snapshot has an
    // older shape, and the next write stores a new one.
    "CREATE TABLE IF NOT EXISTS backlog (seq INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;
     INSERT INTO words (rowid, text) SELECT seq, text FROM backlog ORDER BY seq;
     DROP TABLE backlog;
     DELETE FROM snapshot;",
    // The new index has whole words beside their stems, and can forget a line.
    "DROP TABLE words;
     CREATE VIRTUAL TABLE words USING fts5 (
         text, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii');
     INSERT OR IGNORE INTO tags SELECT 'unindexed', seq FROM events ORDER BY seq DESC LIMIT 1;",
];

pub fn stored_format(connection: &Connection) -> Result<u32> {
    connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))
}

/// Runs the steps that the database lacks, all in one transaction.
pub fn run(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // The format is read within the transaction, because another process may have come first.
    let format = stored_format(&transaction)?;
    if format >= FORMAT {
        return Ok(());
    }
    for step in &MIGRATIONS[format as usize..] {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", FORMAT)?;
    transaction.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_that_fails_halfway_changes_nothing_and_can_be_run_again() {
        let mut database = Connection::open_in_memory().unwrap();
        database.execute_batch(MIGRATIONS[0]).unwrap();
        let format_1 = "
            PRAGMA user_version = 1;
            CREATE TABLE backlog (seq INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;
            INSERT INTO backlog VALUES (7, 'waiting');
            INSERT INTO snapshot VALUES (1, '{}');
            CREATE TRIGGER fail BEFORE DELETE ON snapshot BEGIN SELECT RAISE(FAIL, 'halfway'); END;";
        database.execute_batch(format_1).unwrap();
        let format_and_backlog = |database: &Connection| {
            (stored_format(database).unwrap(), database.table_exists(None, "backlog").unwrap())
        };

        assert!(run(&mut database).unwrap_err().to_string().contains("halfway"));
        assert_eq!(format_and_backlog(&database), (1, true));

        database.execute_batch("DROP TRIGGER fail").unwrap();
        run(&mut database).unwrap();
        assert_eq!(format_and_backlog(&database), (FORMAT, false));
    }
}

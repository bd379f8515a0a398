//! The word index. Each commit that touches it rewrites several pages, so short texts wait in a
//! backlog and go in together. A search looks in both.

use rusqlite::{Connection, Result};

use crate::{signed, words::spaced};

pub const INDEX: &str = "CREATE VIRTUAL TABLE words USING fts5 (
    text, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2');";
/// Not every room of format 1 has it yet.
const BACKLOG: &str =
    "CREATE TABLE IF NOT EXISTS backlog (seq INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT";
const INSERT: &str = "INSERT INTO words (rowid, text) VALUES (?, ?)";

/// These two bound the backlog, which every search must index for itself.
const LONGEST_WAIT_IN_LINES: u64 = 32;
const LONGEST_WAITING_TEXT: usize = 2_000;

pub fn add(database: &Connection, seq: u64, text: &str) -> Result<()> {
    database.prepare_cached(BACKLOG)?.execute([])?;
    if text.len() > LONGEST_WAITING_TEXT {
        database.prepare_cached(INSERT)?.execute((seq, spaced(text)))?;
    } else if !text.is_empty() {
        database
            .prepare_cached("INSERT INTO backlog VALUES (?, ?)")?
            .execute((seq, spaced(text)))?;
    }
    let mut overdue = database.prepare_cached("SELECT 1 FROM backlog WHERE seq <= ?")?;
    if overdue.exists([seq.saturating_sub(LONGEST_WAIT_IN_LINES)])? {
        index_backlog(database, database)?;
        database.prepare_cached("DELETE FROM backlog")?.execute([])?;
    }
    Ok(())
}

fn index_backlog(from: &Connection, into: &Connection) -> Result<()> {
    if !from.prepare_cached("SELECT 1 FROM sqlite_schema WHERE name = 'backlog'")?.exists([])? {
        return Ok(());
    }
    let mut backlog = from.prepare_cached("SELECT seq, text FROM backlog ORDER BY seq")?;
    let mut texts = backlog.query_map([], |row| <(u64, String)>::try_from(row))?;
    let mut insert = into.prepare_cached(INSERT)?;
    texts.try_for_each(|text| insert.execute(text?).map(drop))
}

/// Newest first.
pub fn find(database: &Connection, query: &str, before: u64, limit: usize) -> Result<Vec<u64>> {
    // Each word is quoted, so nothing in a query is FTS5 syntax.
    let words = query.split_whitespace().filter(|word| word.chars().any(char::is_alphanumeric));
    let phrases: Vec<String> =
        words.map(|word| format!("\"{}\"*", spaced(&word.replace(['"', '\0'], " ")))).collect();
    if phrases.is_empty() {
        return Ok(Vec::new());
    }
    let recent = Connection::open_in_memory()?;
    recent.execute_batch(&format!("BEGIN; {INDEX}"))?;
    index_backlog(database, &recent)?;
    let sql =
        "SELECT rowid FROM words WHERE words MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?";
    let (mut seqs, wanted) =
        (Vec::<u64>::new(), (phrases.join(" "), signed(before), signed(limit)));
    for index in [&recent, database] {
        for seq in index.prepare_cached(sql)?.query_map(wanted.clone(), |row| row.get(0))? {
            seqs.push(seq?);
        }
    }
    seqs.sort_unstable_by(|a, b| b.cmp(a));
    seqs.truncate(limit);
    Ok(seqs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backlog_holds_only_short_texts_of_the_last_lines() {
        let database = Connection::open_in_memory().unwrap();
        database.execute_batch(INDEX).unwrap();
        let long = "word ".repeat(LONGEST_WAITING_TEXT);
        let waiting = || -> Vec<u64> {
            let mut seqs = database.prepare("SELECT seq FROM backlog").unwrap();
            seqs.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
        };
        // The lines in between are another writer's.
        for (seq, text, expected) in [
            (1, "word", &[1][..]),
            (2, &long, &[1]),
            (32, "word", &[1, 32]),
            (33, "", &[]),
            (40, "word", &[40]),
            (101, "word", &[]),
        ] {
            add(&database, seq, text).unwrap();
            assert_eq!(waiting(), expected, "at {seq}");
        }
        assert_eq!(find(&database, "word", u64::MAX, 9).unwrap(), [101, 40, 32, 2, 1]);
    }
}

//! The word index. Each commit that touches it rewrites several pages, so short texts wait in a
//! backlog and go in together. A search looks in both.

use rusqlite::{Connection, Result};

use crate::{signed, words::spaced};

pub const INDEX: &str = "CREATE VIRTUAL TABLE words USING fts5 (
    text, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2');";
/// A room has it from its first text on.
const BACKLOG: &str =
    "CREATE TABLE IF NOT EXISTS backlog (seq INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT";
const INSERT: &str = "INSERT INTO words (rowid, text) VALUES (?, ?)";

/// These two bound the backlog, which every search must index for itself.
const EMPTIED_EVERY: u64 = 32;
const LONGEST_WAITING: usize = 2_000;

pub fn add(database: &Connection, seq: u64, text: &str) -> Result<()> {
    if text.len() > LONGEST_WAITING {
        database.prepare_cached(INSERT)?.execute((seq, spaced(text)))?;
    } else if !text.is_empty() {
        database.prepare_cached(BACKLOG)?.execute([])?;
        database
            .prepare_cached("INSERT INTO backlog VALUES (?, ?)")?
            .execute((seq, spaced(text)))?;
    }
    if seq.is_multiple_of(EMPTIED_EVERY) && index_backlog(database, database)? > 0 {
        database.prepare_cached("DELETE FROM backlog")?.execute([])?;
    }
    Ok(())
}

/// Gives the number of texts.
fn index_backlog(from: &Connection, into: &Connection) -> Result<usize> {
    if !from.prepare_cached("SELECT 1 FROM sqlite_schema WHERE name = 'backlog'")?.exists([])? {
        return Ok(0);
    }
    let mut backlog = from.prepare_cached("SELECT seq, text FROM backlog ORDER BY seq")?;
    let texts = backlog.query_map([], |row| <(u64, String)>::try_from(row))?;
    let mut insert = into.prepare_cached(INSERT)?;
    texts.map(|text| insert.execute(text?)).sum()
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
    fn the_backlog_stays_short_whether_or_not_the_line_that_empties_it_has_text() {
        let database = Connection::open_in_memory().unwrap();
        database.execute_batch(INDEX).unwrap();
        let long = "word ".repeat(LONGEST_WAITING);
        for seq in 1..=200 {
            add(&database, seq, ["", "word", &long][seq as usize % 3]).unwrap();
        }
        let mut waiting = database.prepare("SELECT seq FROM backlog").unwrap();
        let waiting: Result<Vec<u64>> = waiting.query_map([], |row| row.get(0)).unwrap().collect();
        assert_eq!(waiting.unwrap(), [193, 196, 199]);
    }
}

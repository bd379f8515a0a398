//! Writes `transcript.jsonl` and `state.json`, which are copies of the log and the status for
//! people and scripts.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use amr_base::{
    Lock, Result,
    files::{self, failed},
};
use amr_secretary::Actor;
use amr_store::{Line, Reader};

use crate::{
    api::LogApi,
    log::{index, integrity, ledger::each_line},
};

impl LogApi<'_> {
    pub fn transcript_path(&self) -> PathBuf {
        self.room.folder().join("transcript.jsonl")
    }

    /// Updates both files, if this handle has written to the log or one of them is missing.
    pub fn mirror_changes(&mut self) -> Result<()> {
        let is_missing =
            !self.transcript_path().exists() || !self.room.folder().join("state.json").exists();
        if self.room.has_written() || is_missing { self.mirror() } else { Ok(()) }
    }

    /// Updates both files. A transcript that is missing or ends in half a line is repaired.
    pub fn mirror(&mut self) -> Result<()> {
        self.mirror_from(resume_point).map(drop)
    }

    /// Compares the whole transcript with the log, and rewrites it from its first wrong line. It
    /// returns that line's number.
    pub(crate) fn mirror_checking_every_line(&mut self) -> Result<Option<u64>> {
        self.mirror_from(first_difference)
    }

    fn mirror_from(
        &mut self,
        find_intact_part: fn(&mut File, &Path, &dyn Reader) -> Result<IntactPart>,
    ) -> Result<Option<u64>> {
        let _mirror_lock = Lock::acquire(&self.room.folder().join("mirror.lock"))?;
        let transcript = self.transcript_path();
        let state = self.room.folder().join("state.json");
        let database = self.room.membership().map(|fleet| fleet.store.database().clone());
        // The files are written within the transaction, so an outdated process does not touch them.
        let wrong_line = self.room.read(|view| {
            let failed = failed("write", &transcript);
            let mut file = files::open_private(&transcript)?;
            let intact = find_intact_part(&mut file, &transcript, view.log)?;
            let mut was_wrong = file.metadata().map_err(&failed)?.len() > intact.bytes;
            if was_wrong {
                let last = last_whole_line(&mut file).map_err(&failed)?;
                let last = last.filter(|(_, end)| *end > intact.bytes).map(|(line, _)| line);
                if let Some(last) = last {
                    was_wrong = !lacks_only_a_redaction(&last, intact.seq, view.log)?;
                    if was_wrong {
                        integrity::rescue_lost_events(&transcript, intact.seq, database.as_ref())?;
                    }
                }
                file.set_len(intact.bytes).map_err(&failed)?;
            }
            file.seek(SeekFrom::Start(intact.bytes)).map_err(&failed)?;
            let mut out = BufWriter::new(file);
            each_line(view.log, intact.seq, |line| {
                out.write_all((line.json + "\n").as_bytes()).map_err(&failed)
            })?;
            out.flush().map_err(&failed)?;

            let json = serde_json::to_vec_pretty(&view.status(&Actor::Director)?)
                .expect("a status is plain data");
            if files::read_if_present(&state)?.as_ref() != Some(&json) {
                files::replace(&state, &json)?;
            }
            Ok(was_wrong.then_some(intact.seq + 1))
        })?;
        self.room.has_written = false;
        Ok(wrong_line)
    }
}

/// The `seq` and hash of the file's last whole line, if that is an event.
pub(crate) fn last_seq_and_chain(path: &Path) -> Result<Option<(u64, String)>> {
    let mut file = File::open(path).map_err(failed("read", path))?;
    let last = last_whole_line(&mut file).map_err(failed("read", path))?;
    Ok(last.and_then(|(line, _)| seq_and_chain(&line)))
}

fn seq_and_chain(line: &[u8]) -> Option<(u64, String)> {
    let fields: serde_json::Value = serde_json::from_slice(line).ok()?;
    Some((fields["seq"].as_u64()?, fields["chain"].as_str()?.to_owned()))
}

/// Whether a transcript that ends in `last`, and matches the log up to `matching_seq`, differs
/// because of a redaction. No copy of it may then be kept.
fn lacks_only_a_redaction(last: &[u8], matching_seq: u64, log: &dyn Reader) -> Result<bool> {
    let Some((seq, chain)) = seq_and_chain(last) else { return Ok(false) };
    let first_wrong = log.after(matching_seq, 1)?;
    Ok(first_wrong.iter().any(Line::is_redacted)
        && is_redacted_after(seq, log)?
        && log.has_line(seq, &chain)?)
}

fn is_redacted_after(seq: u64, log: &dyn Reader) -> Result<bool> {
    Ok(log.tagged_before(index::REDACTION, u64::MAX, 1)?.pop() > Some(seq))
}

/// The start of the transcript that matches the log: its last event, and its length.
#[derive(Default)]
struct IntactPart {
    seq: u64,
    bytes: u64,
}

/// Keeps the transcript up to its last whole line if the log has that line, without reading the
/// rest. After a redaction, all of it is compared.
fn resume_point(file: &mut File, path: &Path, log: &dyn Reader) -> Result<IntactPart> {
    let Some((line, bytes)) = last_whole_line(file).map_err(failed("read", path))? else {
        return Ok(IntactPart::default());
    };
    if let Some((seq @ 1.., _)) = seq_and_chain(&line)
        && log.after(seq - 1, 1)?.first().is_some_and(|stored| stored.json.as_bytes() == line)
        && !is_redacted_after(seq, log)?
    {
        return Ok(IntactPart { seq, bytes });
    }
    first_difference(file, path, log)
}

/// The last line that ends in a line break, and the length of the file up to there.
fn last_whole_line(file: &mut File) -> io::Result<Option<(Vec<u8>, u64)>> {
    let length = file.metadata()?.len();
    let mut window = 4096;
    loop {
        let start = length.saturating_sub(window);
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut tail)?;
        let end = tail.iter().rposition(|byte| *byte == b'\n');
        let before = tail[..end.unwrap_or(0)].iter().rposition(|byte| *byte == b'\n');
        if before.is_some() || start == 0 {
            let from = before.map_or(0, |before| before + 1);
            return Ok(end.map(|end| (tail[from..end].to_vec(), start + end as u64 + 1)));
        }
        window *= 8;
    }
}

/// Keeps the transcript up to the first line that differs from the log.
fn first_difference(file: &mut File, path: &Path, log: &dyn Reader) -> Result<IntactPart> {
    file.rewind().map_err(failed("read", path))?;
    let mut file = io::BufReader::new(file);
    let mut intact = IntactPart::default();
    let mut still_matches = true;
    each_line(log, 0, |line| {
        let expected = line.json + "\n";
        let mut found = vec![0; expected.len()];
        still_matches =
            still_matches && file.read_exact(&mut found).is_ok() && found == expected.as_bytes();
        if still_matches {
            intact = IntactPart { seq: line.seq, bytes: intact.bytes + found.len() as u64 };
        }
        Ok(())
    })?;
    Ok(intact)
}

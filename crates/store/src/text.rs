//! Text files as people save them.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use amr_secretary::{Refusal, limits};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::{Result, files::failed};

/// The encoding that the first bytes show, and the length of its byte order mark.
fn sniff(start: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(start).unwrap_or(match start {
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => (UTF_16LE, 0),
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    })
}

/// Without the byte order mark that Windows tools put first.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

/// Decodes UTF-8 or UTF-16, or failing that Windows-1252, and ends every line with LF.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let (encoding, mark) = sniff(bytes);
    let exact = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let legacy =
        || (encoding == UTF_8).then(|| WINDOWS_1252.decode_without_bom_handling(&bytes[mark..]).0);
    match exact.or_else(legacy) {
        Some(text) if !text.contains('\0') => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => Err(Refusal::new(format!("{name} is not text."), "Save it as UTF-8 and try again.")),
    }
}

/// Reads a text of at most `limit` bytes, without ever holding much more than that.
pub fn read(name: &str, source: impl Read, limit: usize) -> Result<String> {
    // UTF-16 with CRLF can take four times the room of the same text.
    let most = 4 * limit + 4;
    let mut bytes = Vec::new();
    source.take(most as u64).read_to_end(&mut bytes).map_err(failed("read", Path::new(name)))?;
    let text = if bytes.len() < most { Some(decode(name, &bytes)?) } else { None };
    limits::check_size(&format!("text of {name}"), text.as_ref().map_or(most, String::len), limit)
        .map_err(|refusal| Refusal::new(refusal.cause, "Cut it down to the part that matters."))?;
    Ok(text.unwrap_or_default())
}

/// Reads the file, or standard input for `-`.
pub fn read_path(path: &Path, limit: usize) -> Result<String> {
    let (name, source) = open(path)?;
    read(&name, source, limit)
}

/// The lines of a file of any size, or of standard input for `-`, without the blank ones.
pub fn lines(path: &Path) -> Result<impl Iterator<Item = Result<String>>> {
    // Far above any event, and it keeps a file with no line breaks out of memory.
    const LONGEST: u64 = 16 * 1024 * 1024;
    let (name, source) = open(path)?;
    let mut source = BufReader::new(source);
    let (encoding, _) = sniff(source.fill_buf().map_err(failed("read", path))?);
    let mut decoding = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let mut source =
        BufReader::new(decoding.encoding(Some(encoding)).strip_bom(true).build(source));
    let lines = std::iter::from_fn(move || {
        let mut line = String::new();
        match source.by_ref().take(LONGEST).read_line(&mut line) {
            Ok(0) => None,
            Ok(bytes) if bytes as u64 == LONGEST => Some(Err(Refusal::new(
                format!("{name} has a line over the limit of {} MiB.", LONGEST >> 20),
                "Is this the right file?",
            ))),
            Ok(_) => Some(Ok(line.trim().to_owned())),
            Err(error) => Some(Err(failed("read", Path::new(&name))(error))),
        }
    });
    Ok(lines.filter(|line| !line.as_ref().is_ok_and(String::is_empty)))
}

/// Opens the file, or standard input for `-`, and gives its name for messages.
fn open(path: &Path) -> Result<(String, Box<dyn Read>)> {
    if path == Path::new("-") {
        return Ok(("standard input".to_owned(), Box::new(io::stdin())));
    }
    Ok((path.display().to_string(), Box::new(File::open(path).map_err(failed("read", path))?)))
}

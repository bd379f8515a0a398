//! Prints everything that reaches the Director's terminal, and reads what they type. Control
//! characters are escaped, so that text from agents and from outside cannot control the terminal.

mod keyboard;
mod remedy;

use std::{
    fmt,
    io::{self, IsTerminal, Write},
};

use amr_base::{Error, words};
use anstyle::{AnsiColor, Color, Style};
use serde::Serialize;

pub use self::keyboard::{Keyboard, confirm};
pub use self::remedy::with_commands;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NAME: Style = AnsiColor::Cyan.on_default();
/// For a QR code, which some scanners cannot read in a dark terminal's colours.
pub const BLACK_ON_WHITE: Style =
    AnsiColor::Black.on_default().bg_color(Some(Color::Ansi(AnsiColor::BrightWhite)));

/// A line of styled text. Control characters are escaped in whatever is added to it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Line(String);

impl Line {
    pub fn plain(self, text: impl fmt::Display) -> Self {
        self.styled(Style::new(), text)
    }

    pub fn styled(mut self, style: Style, text: impl fmt::Display) -> Self {
        self.0.push_str(&format!("{style}{}{style:#}", escape_controls(&text.to_string())));
        self
    }

    pub fn print(&self) {
        exit_on_write_error(writeln!(anstream::stdout(), "{}", self.0));
    }

    /// Returns the text for a library that writes to the terminal itself.
    pub fn for_terminal(&self) -> String {
        match anstream::AutoStream::choice(&io::stdout()) {
            anstream::ColorChoice::Never => anstream::adapter::strip_str(&self.0).to_string(),
            _ => self.0.clone(),
        }
    }
}

/// Starts a line with unstyled text.
pub fn plain(text: impl fmt::Display) -> Line {
    Line::default().plain(text)
}

/// Starts a line with styled text.
pub fn styled(style: Style, text: impl fmt::Display) -> Line {
    Line::default().styled(style, text)
}

pub fn say(text: impl fmt::Display) {
    plain(text).print();
}

/// Replaces control characters and invisible ones with visible escapes.
pub fn escape_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in words::with_lf(text).chars() {
        if is_unsafe(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

fn is_unsafe(c: char) -> bool {
    c == '\r' || words::is_hidden(c)
}

/// Prints someone's text under a heading.
pub fn section(heading: impl fmt::Display, text: &str) {
    styled(BOLD, heading).print();
    if !text.is_empty() {
        quote(text);
    }
}

/// Prints someone's text behind a bar, so that it cannot be mistaken for AMR's own.
pub fn quote(text: &str) {
    // Wrapped here, so that a long line cannot run on past the bar.
    let width = if io::stdout().is_terminal() {
        textwrap::termwidth().saturating_sub(3).max(20)
    } else {
        usize::MAX
    };
    for line in textwrap::wrap(escape_controls(text).trim_end(), width) {
        styled(DIM, "│ ").plain(line).print();
    }
}

/// Prints rows in aligned columns. The first row gets the style `heading`.
pub fn table(heading: Style, rows: &[Vec<String>]) {
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0)
    };
    for (index, row) in rows.iter().enumerate() {
        let cells =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}   ", width(column)));
        let style = if index == 0 { heading } else { Style::new() };
        styled(style, cells.collect::<String>().trim_end()).print();
    }
}

/// Prints bytes without escaping them. Use it only for AMR's own text.
pub fn raw(bytes: &[u8]) {
    exit_on_write_error(io::stdout().write_all(bytes));
}

/// Prints the value as JSON, or else calls `for_people` to print it.
pub fn report<T: Serialize>(as_json: bool, value: &T, for_people: impl FnOnce(&T)) {
    if as_json { json(value) } else { for_people(value) }
}

pub fn json(value: &impl Serialize) {
    json_line(&serde_json::to_string(value).expect("reports are plain data"));
}

/// Prints a line of JSON, and escapes the control characters that JSON itself allows.
pub fn json_line(json: &str) {
    let mut line = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if is_unsafe(c) {
            line.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            line.push(c)
        }
    }
    line.push('\n');
    raw(line.as_bytes());
}

pub fn print_error(error: &Error, as_json: bool) {
    let mut error = error.clone();
    error.remedy = with_commands(&error.remedy, &error.next_steps);
    if as_json {
        json(&serde_json::json!({ "error": error }));
    }
    let line = styled(BAD, "error: ").plain(error.cause.trim_end()).plain("\n").plain(error.remedy);
    let _ = writeln!(anstream::stderr(), "{}", line.0);
}

pub fn outage(error: &Error) {
    warn(format!("{} Waiting for it.", error.cause));
}

pub fn warn(text: impl fmt::Display) {
    let _ = writeln!(anstream::stderr(), "{}", styled(WARN, "note: ").plain(text).0);
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn prompt(question: &str) {
    let _ = write!(anstream::stderr(), "{} ", styled(BOLD, question).0);
}

/// Ends the process if output failed. A closed pipe, as in `amr log | head`, counts as success, but
/// a full disk does not.
fn exit_on_write_error(result: io::Result<()>) {
    match result {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            let cause = format!("Cannot write the output: {error}.");
            print_error(&Error::new(cause, "What was written is incomplete; try again."), false);
            std::process::exit(1);
        }
    }
}

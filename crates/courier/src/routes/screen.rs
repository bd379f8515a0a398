//! Reads a terminal agent's screen. Whatever is not recognised is unknown, never idle.

use amr_ide::Screen;
use regex_lite::Regex;

/// Signs are looked for this far above the cursor, so that old output does not count.
const NEAR: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Capture {
    pub title: String,
    pub lines: Vec<String>,
    pub cursor_column: usize,
    pub cursor_row: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sight {
    Dialog,
    Busy,
    /// Idle, with this in a composer of one line.
    Idle(String),
    Unknown,
}

pub fn read(signs: &Screen, capture: &Capture) -> Sight {
    let is_match =
        |pattern: &str, text: &str| Regex::new(pattern).is_ok_and(|regex| regex.is_match(text));
    let lines: Vec<String> = capture
        .lines
        .iter()
        .map(|line| line.replace('\u{a0}', " ").trim_end().to_owned())
        .collect();
    let row = capture.cursor_row.min(lines.len());
    let near = format!("{}\n{}", capture.title, lines[row.saturating_sub(NEAR)..].join("\n"));
    let around = [row.wrapping_sub(1), row, row + 1]
        .map(|row| lines.get(row).map_or("", String::as_str))
        .join("\n");
    // An empty composer's line has lost the space after its prompt.
    let composer = Regex::new(&signs.composer.replace(" {text}", "(?: (.*))?")).ok();
    let typed = composer
        .and_then(|regex| regex.captures(&around))
        .map(|found| found.get(1).map_or("", |text| text.as_str()));
    match typed {
        None if is_match(&signs.dialog, &format!("{}\n{}", capture.title, lines.join("\n"))) => {
            Sight::Dialog
        }
        _ if is_match(&signs.dialog, &capture.title) => Sight::Dialog,
        _ if is_match(&signs.busy, &near) => Sight::Busy,
        None => Sight::Unknown,
        Some(_) if !is_match(&signs.idle_title, &capture.title) => Sight::Unknown,
        Some(text) => {
            let is_placeholder = is_match(&format!("^(?:{})$", signs.placeholder), text);
            match (is_placeholder, capture.cursor_column == signs.empty_cursor_column) {
                (true, true) => Sight::Idle(String::new()),
                // The cursor has moved, so something is typed, if only spaces.
                (true, false) => Sight::Idle(format!("{text} ")),
                (false, _) if text.is_empty() => Sight::Unknown,
                (false, _) => Sight::Idle(text.to_owned()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use amr_ide::Profile;

    use super::*;

    /// `▮` marks the cursor.
    fn sight(ide: &str, title: &str, screen: &str) -> Sight {
        let (cursor_row, line) =
            screen.lines().enumerate().find(|(_, line)| line.contains('▮')).unwrap();
        let cursor_column = line.chars().position(|c| c == '▮').unwrap();
        let lines = screen.replace('▮', "").lines().map(str::to_owned).collect();
        read(
            Profile::get(ide).unwrap().screen.as_ref().unwrap(),
            &Capture { title: title.into(), lines, cursor_column, cursor_row },
        )
    }

    #[test]
    fn no_screen_reads_as_empty_with_the_cursor_anywhere_else() {
        let screens = [
            ("codex", "shop", "───\n› Ask Codex to do anything\n───"),
            ("claude", "✳ Claude Code", "───\n❯\u{a0}\n───"),
            ("gemini", "◇  Ready (shop)", "\n >   Type your message or @path/to/file\n"),
        ];
        let mut empty = 0;
        amr_testkit::fuzz(400, |mutator| {
            let (ide, title, screen) = *mutator.pick(&screens);
            let signs = Profile::get(ide).unwrap().screen.as_ref().unwrap();
            let capture = Capture {
                title: if mutator.rng.bool() { mutator.text(title) } else { title.into() },
                lines: mutator.text(screen).split('\n').map(str::to_owned).collect(),
                cursor_column: mutator.rng.usize(1..4),
                cursor_row: *mutator.pick(&[0, 1, 1, 1, 2, 999, usize::MAX]),
            };
            if read(signs, &capture) == Sight::Idle(String::new()) {
                empty += 1;
                assert_eq!(capture.cursor_column, signs.empty_cursor_column);
                assert!(capture.lines[capture.cursor_row].contains(['›', '❯', '>']), "{capture:?}");
            }
        });
        assert!(empty > 0, "the mutations reach too little");
    }

    #[test]
    fn only_a_known_idle_screen_with_an_empty_composer_reads_as_empty() {
        let idle = |text: &str| Sight::Idle(text.into());
        let ready = "◇  Ready (shop)";
        for (ide, title, screen, expected) in [
            ("codex", "shop", "───\n› ▮Ask Codex to do anything\n───", idle("")),
            ("codex", "⠴ shop", "───\n› ▮Ask Codex to do anything\n───", Sight::Unknown),
            (
                "codex",
                "shop",
                "◦ Working (1s • esc to interrupt)\n───\n› ▮Ask Codex to do anything\n───",
                Sight::Busy,
            ),
            ("codex", "shop", "› ▮an old prompt\n\n───", Sight::Unknown),
            ("claude", "✳ Claude Code", "───\n❯\u{a0}▮\n───", idle("")),
            ("claude", "✳ Claude Code", "───\n❯\u{a0}  ▮\n───", idle(" ")),
            ("claude", "✳ Claude Code", "───\n❯\u{a0}▮half typed\n───", idle("half typed")),
            ("claude", "✳ Claude Code", "───\n❯\u{a0}▮\n  a second line\n───", Sight::Unknown),
            ("claude", "✳ Claude Code", "───\n!\u{a0}▮\n───", Sight::Unknown),
            (
                "claude",
                "✳ Claude Code",
                "Do you want to proceed?\n❯ ▮1. Yes\n  2. No",
                Sight::Dialog,
            ),
            ("gemini", ready, "\n > ▮  Type your message or @path/to/file\n", idle("")),
            ("gemini", ready, "▄▄▄\n > half▮\n▀▀▀", idle("half")),
            (
                "gemini",
                "✋  Action Required",
                "\n > ▮  Type your message or @path/to/file\n",
                Sight::Dialog,
            ),
            ("gemini", ready, "Try our new plan!\n[ Continue ]▮", Sight::Unknown),
            ("gemini", ready, "$ ▮", Sight::Unknown),
        ] {
            assert_eq!(sight(ide, title, screen), expected, "{ide}: {screen}");
        }
    }
}

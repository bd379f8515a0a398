//! A thread stays loaded for a minute after its window closes, and a wake would run a turn in it
//! that nobody sees. The daemon does not say which threads have a window, so their times must.

use std::path::Path;

use amr_ide::process::Running;
use serde_json::Value;

/// How many seconds early a process's start can read, since Linux rounds it down twice.
const ROUNDING: u64 = 2;

/// When the oldest of Codex's terminal windows that could be this project's was opened, in Unix
/// seconds. One that resumes a thread or names another folder could show any thread, so it counts as ancient.
pub fn oldest_window(processes: &[Running], is_in_project: impl Fn(&Path) -> bool) -> Option<u64> {
    let windows = processes.iter().filter_map(|codex| {
        let has = |words: &[&str]| {
            codex
                .arguments
                .iter()
                .any(|argument| words.iter().any(|word| argument.starts_with(word)))
        };
        if has(&["app-server", "queue"]) {
            None
        } else if has(&["resume", "fork", "-C", "--cd"]) {
            Some(0)
        } else {
            // A process that is exiting has no folder any more, and another user's hides it.
            codex.folder.as_deref().is_none_or(&is_in_project).then_some(codex.started)
        }
    });
    windows.min()
}

/// Whether the thread was made before any open window began, and has not been used since.
pub fn is_orphan(thread: &Value, oldest_window: Option<u64>) -> bool {
    // An id begins with the time of its making. An unprompted thread's other times are those of asking.
    let digits = thread["id"].as_str().unwrap_or_default().replace('-', "");
    let made = digits
        .get(..12)
        .and_then(|time| u64::from_str_radix(time, 16).ok())
        .map(|milliseconds| milliseconds / 1_000);
    let used = thread["updatedAt"].as_u64().filter(|_| thread["preview"] != "");
    // A use in a window's first moments was the closed window's: nobody resumes a thread that fast.
    let is_windowless = oldest_window.is_none_or(|opened| {
        made.is_some_and(|made| made < opened) && used.is_none_or(|used| used <= opened + ROUNDING)
    });
    thread["originator"] == "codex-tui" && thread["status"]["type"] == "idle" && is_windowless
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const OPENED: u64 = 1_800_000_000;

    /// Its times are in seconds from `OPENED`.
    fn thread(made: i64, used: Option<i64>) -> Value {
        let time = format!("{:012x}", OPENED.saturating_add_signed(made) * 1_000 + 500);
        json!({
            "id": format!("{}-{}-7000-8000-000000000000", &time[..8], &time[8..]),
            "preview": used.map_or("", |_| "Hello"),
            "updatedAt": OPENED.saturating_add_signed(used.unwrap_or(30)),
            "originator": "codex-tui",
            "status": { "type": "idle" },
        })
    }

    #[test]
    fn a_closed_windows_thread_stays_closed_however_soon_the_next_window_opens() {
        for used in [None, Some(-5), Some(-2), Some(-1), Some(0), Some(1), Some(2)] {
            assert!(is_orphan(&thread(-9, used), Some(OPENED)), "used at {used:?}");
        }
        assert!(is_orphan(&thread(-1, None), Some(OPENED)));
        assert!(is_orphan(&thread(5, Some(9)), None));
    }

    #[test]
    fn a_thread_made_or_resumed_in_an_open_window_is_no_orphan() {
        for (made, used) in [(0, None), (0, Some(0)), (1, Some(1)), (-600, Some(3))] {
            assert!(!is_orphan(&thread(made, used), Some(OPENED)), "{made}, {used:?}");
        }
        assert!(!is_orphan(&thread(-600, Some(-500)), Some(0)));
    }

    #[test]
    fn only_a_window_that_may_show_any_thread_is_ancient() {
        let opened = |line: &str, folder: Option<&str>| {
            let arguments = line.split_whitespace().map(str::to_owned).collect();
            let codex = Running { pid: 1, arguments, folder: folder.map(Into::into), started: 7 };
            oldest_window(&[codex], |folder| folder == Path::new("shop"))
        };
        assert_eq!(opened("codex", Some("shop")), Some(7));
        assert_eq!(opened("codex", Some("blog")), None);
        assert_eq!(opened("codex app-server", Some("shop")), None);
        assert_eq!(opened("codex resume --last", Some("blog")), Some(0));
        assert_eq!(opened("", None), Some(7));
    }
}

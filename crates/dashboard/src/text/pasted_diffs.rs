//! Finds diffs that were pasted into Markdown with no fence. Their signs would be read as bullets.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// How the lines start that git prints above a file's hunks.
const HEADERS: [&str; 13] = [
    "diff ",
    "index ",
    "old mode ",
    "new mode ",
    "new file ",
    "deleted file ",
    "similarity ",
    "dissimilarity ",
    "rename ",
    "copy ",
    "Binary files ",
    "commit ",
    "Index: ",
];

/// Returns the text with a fence around each diff that has none.
pub fn fence(text: &str) -> String {
    let blocks = Parser::new(text).into_offset_iter();
    let blocks = blocks.filter(|(event, _)| {
        matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
    });
    let fenced: Vec<Range<usize>> = blocks.map(|(_, range)| range).collect();
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut out = String::new();
    let (mut line, mut offset, mut last_diff_end) = (0, 0, 0);
    while line < lines.len() {
        // A fence that began within a diff was one of its lines.
        let is_fenced =
            || fenced.iter().any(|it| it.contains(&offset) && it.start >= last_diff_end);
        let is_diff = starts_a_diff(&lines[line..]) && !is_fenced();
        let count = if is_diff { length_of_diff(&lines[line..]) } else { 1 };
        let piece = lines[line..line + count].concat();
        line += count;
        offset += piece.len();
        if is_diff {
            out += &super::fenced("diff", &piece);
            last_diff_end = offset;
        } else {
            out += &piece;
        }
    }
    out
}

fn starts_a_diff(lines: &[&str]) -> bool {
    let starts = |line: usize, start: &str| lines.get(line).is_some_and(|it| it.starts_with(start));
    starts(0, "diff --git ")
        || starts(0, "@@ -")
        || starts(0, "--- ") && starts(1, "+++ ")
        || starts(0, "commit ") && (starts(1, "Author: ") || starts(1, "Merge: "))
}

/// A diff ends at the first line that git would not have printed.
fn length_of_diff(lines: &[&str]) -> usize {
    let belongs = |line: &&&str| {
        line.trim().is_empty()
            || line.starts_with([' ', '+', '-', '\\', '@'])
            || HEADERS
                .iter()
                .chain(&["Author", "Date: ", "Merge: ", "Commit"])
                .any(|it| line.starts_with(it))
    };
    lines.iter().take_while(belongs).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_is_fenced_wherever_it_stands_and_nothing_else_is() {
        let hunk = "@@ -1,3 +1,3 @@\n ```\n-def __init__(a):\n+def __init__(b):";
        let file =
            format!("diff --git a/a.py b/a.py\nindex 1..2 100644\n--- a/a.py\n+++ b/a.py\n{hunk}");
        let shown = format!(
            "commit 4be21c0\nAuthor: A <a@example.com>\nDate:   Today\n\n    Rename\n\n{file}"
        );
        for diff in
            [hunk, &file, &shown, &format!("--- a\n+++ b\n{hunk}"), &file.replace('\n', "\r\n")]
        {
            let block = super::super::fenced("diff", diff);
            assert_eq!(
                fence(&format!("Look:\n{diff}\n\nWhy?\n{diff}")),
                format!("Look:\n{block}Why?\n{block}")
            );
            assert_eq!(fence(&block), block);
        }
        let prose = "- one\n- two\n\n---\ncommit it\n";
        assert_eq!(fence(prose), prose);
    }
}

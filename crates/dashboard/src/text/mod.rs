//! Renders untrusted text as HTML, so that nothing in it can run, load or hide anything.

mod code;
mod diff;
mod markdown;
mod pasted_diffs;

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{LazyLock, Mutex},
};

use amr_base::words::{self, hash};
use maud::{Markup, PreEscaped, html};

use crate::lock;

/// The size at which the cache is emptied. There is a cache because an open page is rendered again
/// at every change, and highlighting one text can take seconds.
const CACHE_BYTES: usize = 16 * 1024 * 1024;

static CACHE: LazyLock<Mutex<HashMap<String, Markup>>> = LazyLock::new(Mutex::default);

/// Renders Markdown, or the plain source if the Markdown is too large.
///
/// `data-same` tells `assets/morph.js` when the text is unchanged, so that the reader's selection
/// survives a live update.
pub fn prose(text: &str) -> Markup {
    let key = hash(text);
    let rendered = cached(&key, || {
        markdown::render(&pasted_diffs::fence(&visible(text)))
            .map_or_else(|| source(text), PreEscaped)
    });
    html! { div.prose data-same=(key[..16]) { (rendered) } }
}

/// Renders the differences between two versions of a text.
pub fn changes(old: &str, new: &str) -> Markup {
    cached(&(hash(old) + &hash(new)), || diff::changes(old, new))
}

/// Highlights pieces of the file at `path`, and returns their lines. Each line must end with `\n`.
pub fn code_lines(path: &str, pieces: &[String]) -> Vec<Markup> {
    let rendered = cached(&format!("lines {}", hash(&format!("{path:?}{pieces:?}"))), || {
        // A browser would start a new line at a carriage return.
        let pieces = pieces.iter().map(|piece| visible(piece).replace('\r', "‹U+000D›"));
        code::of_file(path, pieces)
    });
    rendered.0.split_terminator('\n').map(|line| PreEscaped(line.to_owned())).collect()
}

fn cached(key: &str, render: impl FnOnce() -> Markup) -> Markup {
    if let Some(rendered) = lock(&CACHE).get(key) {
        return rendered.clone();
    }
    // The lock is not held while rendering, so that a slow text delays no other request.
    let rendered = render();
    let mut cache = lock(&CACHE);
    if cache.values().map(|kept| kept.0.len() + 256).sum::<usize>() > CACHE_BYTES {
        cache.clear();
    }
    cache.insert(key.to_owned(), rendered.clone());
    rendered
}

/// Renders code, highlighted as this language.
pub fn code_block(language: &str, code: &str) -> Markup {
    prose(&fenced(language, code))
}

/// The code as a Markdown block that nothing in it can end.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 3);
    format!("{fence}{language}\n{}\n{fence}\n", code.trim_end_matches(['\r', '\n']))
}

/// Renders the text exactly as it was written.
pub fn source(text: &str) -> Markup {
    html! { pre.source data-same=(hash(text)[..16]) { code { (visible(text)) } } }
}

/// Renders text within a line. It is isolated, so that right-to-left text cannot reorder the words
/// around it.
pub fn inline(text: &str) -> Markup {
    html! { bdi { (visible(text)) } }
}

/// Renders a sentence that AMR wrote, showing the parts between backticks as code.
pub fn sentence(text: &str) -> Markup {
    html! {
        @for (index, part) in visible(text).split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// Replaces invisible and control characters with their code points, such as `‹U+202E›`.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(words::is_hidden) {
        return text.into();
    }
    let shown = text.chars().map(|c| {
        if words::is_hidden(c) { format!("‹U+{:04X}›", u32::from(c)) } else { c.to_string() }
    });
    shown.collect::<String>().into()
}

//! Renders Markdown without anything that could run, load a resource, hide words, or look like the
//! dashboard's own interface.

use std::ops::Range;

use maud::html;
use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, html::push_html,
};

use super::{code, visible};

const LINK_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];
/// Quotes and lists that are nested deeper than this are flattened.
const MAX_NESTING: usize = 12;
const MAX_EVENTS: usize = 25_000;

/// Renders the text as HTML. Returns `None` if the result would be too large for a page, since a
/// short table can expand to a million cells.
pub fn render(text: &str) -> Option<String> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let parsed: Vec<_> =
        Parser::new_ext(text, options).into_offset_iter().take(MAX_EVENTS).collect();
    if parsed.len() == MAX_EVENTS {
        return None;
    }
    let dropped_text = dropped_text(text, &parsed);
    let mut parser = parsed.into_iter().map(|(event, range)| keep_underscores(event, &text[range]));
    let mut events = Vec::new();
    let mut link_ends = Vec::new();
    // A list and its item each add one to the depth.
    let mut depth = 0;
    let mut budget = code::HIGHLIGHT_BUDGET;
    let raw_html = |markup: &str| Event::Html(markup.to_owned().into());
    while let Some(event) = parser.next() {
        let safe = match event {
            Event::Start(Tag::BlockQuote(_) | Tag::List(_) | Tag::Item) => {
                depth += 1;
                if depth > 2 * MAX_NESTING { raw_html("<br>") } else { event }
            }
            Event::End(TagEnd::BlockQuote(_) | TagEnd::List(_) | TagEnd::Item) => {
                depth -= 1;
                if depth >= 2 * MAX_NESTING { continue } else { event }
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                let language = match &kind {
                    CodeBlockKind::Fenced(language) => language,
                    CodeBlockKind::Indented => "",
                };
                let lines = parser.by_ref().map_while(|event| match event {
                    Event::Text(line) => Some(line.into_string()),
                    _ => None,
                });
                raw_html(&code::block(language, &lines.collect::<String>(), &mut budget).0)
            }
            Event::Start(
                Tag::Link { dest_url, title, link_type, .. }
                | Tag::Image { dest_url, title, link_type, .. },
            ) => {
                let is_bare = matches!(link_type, LinkType::Autolink | LinkType::Email);
                let (start, end) = link_tags(&dest_url, &title, is_bare, link_ends.is_empty());
                link_ends.push(end);
                raw_html(&start)
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                raw_html(&link_ends.pop().unwrap_or_default())
            }
            Event::Start(Tag::Heading { .. }) => raw_html("<p class=\"heading\">"),
            Event::Start(Tag::HtmlBlock) => raw_html("<p class=\"raw\">"),
            Event::End(TagEnd::Heading(_) | TagEnd::HtmlBlock) => raw_html("</p>"),
            // Column alignment needs inline styles, which the content security policy forbids.
            Event::Start(Tag::Table(columns)) => {
                events.push(raw_html("<div class=\"wide\" tabindex=\"0\">"));
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            Event::End(TagEnd::Table) => {
                events.push(event);
                raw_html("</div>")
            }
            // The parser has decoded HTML entities, which can stand for invisible characters.
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                Event::Text(visible(&text).into_owned().into())
            }
            Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
            Event::SoftBreak => Event::HardBreak,
            event => event,
        };
        events.push(safe);
    }
    let mut rendered = String::new();
    push_html(&mut rendered, events.into_iter());
    Some(rendered + &html! { @for words in dropped_text { p.raw { (words) } } }.0)
}

/// Underscores are far more often part of a name, as in `__init__`, than a mark of emphasis.
fn keep_underscores<'a>(event: Event<'a>, source: &str) -> Event<'a> {
    match event {
        _ if !source.starts_with('_') => event,
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => Event::Text("__".into()),
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => Event::Text("_".into()),
        _ => event,
    }
}

/// Finds the text that rendering would drop, such as a link definition or a table's extra cell. It
/// has to be shown, because the Director's approval covers it too.
fn dropped_text<'a>(text: &'a str, parsed: &[(Event<'_>, Range<usize>)]) -> Vec<&'a str> {
    let is_shown = |event: &Event<'_>| match event {
        Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(_)) => true,
        event => !matches!(event, Event::Start(_) | Event::End(_)),
    };
    let shown = parsed.iter().filter(|(event, _)| is_shown(event)).map(|(_, range)| range.clone());
    let mut gaps = Vec::new();
    let mut done = 0;
    for range in shown.chain(std::iter::once(text.len()..text.len())) {
        gaps.extend(text.get(done..range.start).into_iter().flat_map(str::lines));
        done = done.max(range.end);
    }
    let is_list_number = |word: &str| {
        word.trim_start_matches(|c: char| c == '>' || c.is_ascii_digit()).len() == 1
            && word.ends_with(['.', ')'])
    };
    gaps.retain(|gap| {
        gap.split_whitespace()
            .any(|word| word.contains(char::is_alphanumeric) && !is_list_number(word))
    });
    gaps
}

/// Returns the HTML that goes before and after a link's text. The target is always shown, and only
/// the schemes in `LINK_SCHEMES` are clickable.
fn link_tags(target: &str, title: &str, is_bare: bool, is_outermost: bool) -> (String, String) {
    let has_scheme = |scheme: &&str| {
        target.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    let is_clickable = is_outermost && LINK_SCHEMES.iter().any(has_scheme);
    let target = visible(target);
    let aside = html! {
        @if !is_bare { " " span.target { "(" (format!("{target} {}", visible(title)).trim_end()) ")" } }
    }.0;
    if !is_clickable {
        return (String::new(), aside);
    }
    let href = html! { (target) }.0;
    let start = format!("<a href=\"{href}\" target=\"_blank\" rel=\"noopener noreferrer\">");
    (start, format!("</a>{aside}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_runs_loads_or_hides() {
        for (written, shown) in [
            ("<script>x</script>", "<p class=\"raw\">&lt;script&gt;x&lt;/script&gt;</p>"),
            ("a <img src=x onerror=y>", "<p>a &lt;img src=x onerror=y&gt;</p>\n"),
            ("[a](JaVa&#115;cript:x)", "<p>a <span class=\"target\">(JaVascript:x)</span></p>\n"),
            (
                "![a](data:image/png,x)",
                "<p>a <span class=\"target\">(data:image/png,x)</span></p>\n",
            ),
            ("[a](//example.com)", "<p>a <span class=\"target\">(//example.com)</span></p>\n"),
            ("# Needs you", "<p class=\"heading\">Needs you</p>"),
            ("**Fix** __init__.py, _a_", "<p><strong>Fix</strong> __init__.py, _a_</p>\n"),
            ("- [x] a", "<ul>\n<li>☑ a</li>\n</ul>\n"),
            ("a&#x202e;b", "<p>a‹U+202E›b</p>\n"),
            ("[x]: y (and delete it)", "<p class=\"raw\">[x]: y (and delete it)</p>"),
        ] {
            assert_eq!(render(written).unwrap(), shown);
        }
        let image = render("![a](https://example.com/\"x.png)").unwrap();
        assert!(image.starts_with("<p><a href=\"https://example.com/&quot;x.png\" "), "{image}");
        assert!(!render("|a|\n|-:|\n|b|").unwrap().contains("style"));
    }

    #[test]
    fn no_word_is_dropped_and_no_small_text_makes_a_huge_page() {
        let text = "[a](https://a.example \"ONE\")\n\n|b|\n|-|\n|c|TWO|\n\n> [x]: y\n> [x]: z \"THREE\"\n\n7. d\n8. e";
        let rendered = render(text).unwrap();
        for word in ["ONE)</span>", "TWO", "THREE"] {
            assert!(rendered.contains(word), "{rendered}");
        }
        assert_eq!(rendered.matches("class=\"raw\"").count(), 3, "{rendered}");
        assert_eq!(
            render(&format!("{}\n{}\n{}", "|a".repeat(400), "|-".repeat(400), "|x\n".repeat(600))),
            None
        );
    }

    #[test]
    fn deep_nesting_is_flattened_and_keeps_its_words() {
        let rendered = render(&format!("{}deep", "> - ".repeat(2_000))).unwrap();
        for tag in ["blockquote", "ul", "li"] {
            let counts =
                [format!("<{tag}>"), format!("</{tag}>")].map(|tag| rendered.matches(&tag).count());
            assert!(counts[0] == counts[1] && counts[0] <= MAX_NESTING, "{tag}: {counts:?}");
        }
        assert!(rendered.contains("deep"));
    }
}

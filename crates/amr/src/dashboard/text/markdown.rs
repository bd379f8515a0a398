//! Markdown, less whatever could run, load something, hide words or pass for the page's own.

use maud::html;
use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html::push_html,
};

use super::{code, visible};

const SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];
/// Quotes and lists within more than this many others are flattened.
const DEEPEST: usize = 12;

pub fn render(text: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut parser = Parser::new_ext(text, options);
    let mut definitions: Vec<_> =
        parser.reference_definitions().iter().map(|(_, found)| found.span.clone()).collect();
    definitions.sort_by_key(|span| span.start);

    let (mut events, mut link_ends, mut depth) = (Vec::new(), Vec::new(), 0);
    let ours = |markup: &str| Event::Html(markup.to_owned().into());
    while let Some(event) = parser.next() {
        let safe = match event {
            Event::Start(Tag::BlockQuote(_) | Tag::List(_) | Tag::Item) => {
                depth += 1;
                if depth > 2 * DEEPEST { ours("<br>") } else { event }
            }
            Event::End(TagEnd::BlockQuote(_) | TagEnd::List(_) | TagEnd::Item) => {
                depth -= 1;
                if depth >= 2 * DEEPEST { continue } else { event }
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
                ours(&code::block(language, &lines.collect::<String>()).0)
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let (start, end) = link(&dest_url, link_ends.is_empty());
                link_ends.push(end);
                ours(&start)
            }
            Event::End(TagEnd::Link | TagEnd::Image) => ours(&link_ends.pop().unwrap_or_default()),
            Event::Start(Tag::Heading { .. }) => ours("<p class=\"heading\">"),
            Event::Start(Tag::HtmlBlock) => ours("<p class=\"raw\">"),
            Event::End(TagEnd::Heading(_) | TagEnd::HtmlBlock) => ours("</p>"),
            // An alignment would be an inline style, which the page's policy forbids.
            Event::Start(Tag::Table(columns)) => {
                events.push(ours("<div class=\"wide\" tabindex=\"0\">"));
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            Event::End(TagEnd::Table) => {
                events.push(event);
                ours("</div>")
            }
            // An entity can spell a hidden character.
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
    // Markdown shows nothing of a definition, which makes one a place to hide words.
    rendered + &html! { @for span in definitions { p.raw { (text[span]) } } }.0
}

/// What goes before and after a link's words. Any other target is shown, and leads nowhere.
fn link(target: &str, is_outermost: bool) -> (String, String) {
    let has_scheme = |scheme: &&str| {
        target.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    let shown = html! { (visible(target)) }.0;
    if is_outermost && SCHEMES.iter().any(has_scheme) {
        let start = format!(
            "<a href=\"{shown}\" title=\"{shown}\" target=\"_blank\" rel=\"noopener noreferrer\">"
        );
        (start, "<span aria-hidden=\"true\">↗</span></a>".to_owned())
    } else {
        (String::new(), format!(" (<code>{shown}</code>)"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_runs_loads_or_hides() {
        for (written, shown) in [
            ("<script>x</script>", "<p class=\"raw\">&lt;script&gt;x&lt;/script&gt;</p>"),
            ("a <img src=x onerror=y>", "<p>a &lt;img src=x onerror=y&gt;</p>\n"),
            ("[a](JaVa&#115;cript:x)", "<p>a (<code>JaVascript:x</code>)</p>\n"),
            ("![a](data:image/png,x)", "<p>a (<code>data:image/png,x</code>)</p>\n"),
            ("[a](//example.com)", "<p>a (<code>//example.com</code>)</p>\n"),
            ("# Needs you", "<p class=\"heading\">Needs you</p>"),
            ("- [x] a", "<ul>\n<li>☑ a</li>\n</ul>\n"),
            ("a&#x202e;b", "<p>a‹U+202E›b</p>\n"),
            ("[x]: y (and delete it)", "<p class=\"raw\">[x]: y (and delete it)</p>"),
        ] {
            assert_eq!(render(written), shown);
        }
        let image = render("![a](https://example.com/\"x.png)");
        assert!(image.starts_with("<p><a href=\"https://example.com/&quot;x.png\" "), "{image}");
        assert!(!render("|a|\n|-:|\n|b|").contains("style"));
    }

    #[test]
    fn deep_nesting_is_flattened_and_keeps_its_words() {
        let rendered = render(&format!("{}deep", "> - ".repeat(5_000)));
        for tag in ["blockquote", "ul", "li"] {
            let counts =
                [format!("<{tag}>"), format!("</{tag}>")].map(|tag| rendered.matches(&tag).count());
            assert!(counts[0] == counts[1] && counts[0] <= DEEPEST, "{tag}: {counts:?}");
        }
        assert!(rendered.contains("deep"));
    }
}

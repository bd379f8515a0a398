//! The History page: past meetings, and search.

use amr_base::{Result, words};
use amr_room::{Hit, HitKind, Hits, MeetingListEntry, Search, Status, title_of};
use maud::{Markup, html};

use super::{Page, PageContext, PageQuery};
use crate::{DIRECTOR, components, text};

const MEETINGS_PER_PAGE: usize = 20;
const HITS_PER_PAGE: usize = 25;
const KINDS: [(HitKind, &str); 5] = [
    (HitKind::Decision, "Decisions"),
    (HitKind::Meeting, "Drafts, votes and findings"),
    (HitKind::Task, "Tasks"),
    (HitKind::Note, "Notes"),
    (HitKind::Mail, "Mail"),
];

pub fn page(context: &mut PageContext<'_>) -> Result<Page> {
    let search_text = context.query.q.trim();
    let found = if search_text.is_empty() {
        let before = context.query.before;
        let list = context.room.tick_then_view().meetings(DIRECTOR, before, MEETINGS_PER_PAGE)?;
        html! {
            @if list.meetings.is_empty() {
                div.card.empty {
                    p { "No meeting has been held yet." } a.button href="/convene" { "Convene a meeting" }
                }
            }
            @else { ul #docket .card.rows { @for entry in &list.meetings { (row(entry)) } } }
            (components::older_link("/history?", list.before))
        }
    } else {
        let query = &context.query;
        let search = Search {
            kind: query.kind.parse().ok(),
            by: (!query.author.is_empty()).then(|| query.author.clone()),
            offset: query.offset,
            ..Search::of(search_text, HITS_PER_PAGE)
        };
        match context.room.tick_then_view().search(DIRECTOR, &search) {
            Err(error) => components::empty(&error.to_string()),
            Ok(found) => hits(&found, query),
        }
    };
    let body = html! { h1 { "History" } (search_form(&context.query, &context.status)) (found) };
    Ok(Page::new("History", "/history", body))
}

fn search_form(query: &PageQuery, status: &Status) -> Markup {
    let authors = status.seats.iter().map(|seat| (seat.name.as_str(), seat.name.as_str()));
    html! {
        form #search .inline.actions role="search" action="/history" {
            input.grows type="search" name="q" value=(query.q.trim()) aria-label="Search" placeholder="Search decisions, drafts, tasks, notes and mail";
            select name="kind" aria-label="Kind" {
                option value="" { "Everything" }
                @for (kind, name) in KINDS { option value=(kind) selected[query.kind == kind.to_string()] { (name) } }
            }
            select name="author" aria-label="Author" {
                option value="" { "By anyone" }
                @for (value, name) in authors.chain([("director", "you")]) { option value=(value) selected[query.author == value] { "By " (name) } }
            }
            button { "Search" }
        }
    }
}

fn hits(Hits { hits, next_offset }: &Hits, query: &PageQuery) -> Markup {
    if hits.is_empty() {
        return components::empty("Nothing holds all of those words. Try fewer, or no filter.");
    }
    let page_at = |offset: usize, label: &str| {
        html! {
            form.inline action="/history" {
                @for (name, value) in [("q", &query.q), ("kind", &query.kind), ("author", &query.author)] { (components::hidden_input(name, value)) }
                button name="offset" value=(offset) { (label) }
            }
        }
    };
    html! {
        p.muted {
            @if query.offset == 0 && next_offset.is_none() { (words::count(hits.len(), "result")) }
            @else { "Results " (query.offset + 1) " to " (query.offset + hits.len()) }
        }
        ul #hits .card.rows { @for found in hits { (hit(found, &query.q)) } }
        div.actions {
            @if query.offset > 0 { (page_at(query.offset.saturating_sub(HITS_PER_PAGE), "Previous results")) }
            @if let Some(offset) = next_offset { (page_at(*offset, "More results")) }
        }
    }
}

pub fn row(MeetingListEntry { meeting, decision, convened_at }: &MeetingListEntry) -> Markup {
    html! {
        li id={ "past-" (meeting.id) } {
            div.head {
                a.title href=(components::meeting_path(&meeting.id)) { (text::inline(&meeting.topic)) }
                (components::state_pill(meeting))
            }
            @if let Some(review) = &meeting.review {
                p {
                    (review.change.as_ref().map_or("No code was checked".to_owned(), |change| change.size()))
                    " · by " (components::name_or_you(&review.author)) " · " (words::count(review.findings.len(), "finding"))
                    @if let Some(landing) = review.landings.last() {
                        " · on " (text::inline(&landing.branch)) " as " code { (format!("{:.7}", landing.commit)) }
                    }
                }
            } @else if let Some(decision) = decision { p { (text::inline(&gist_of_decision(decision))) } }
            p.muted {
                (meeting.id) " · " (text::inline(&meeting.rules)) " · " (words::count(meeting.cast.len(), "seat"))
                " · " (components::time_ago(*convened_at))
            }
        }
    }
}

/// The start of a decision, from its title on, without the marks of headings and bold text.
fn gist_of_decision(text: &str) -> String {
    let plain = text.replace("**", "");
    let title = title_of(text);
    words::gist(&plain[plain.find(title.trim_end_matches('…')).unwrap_or(0)..], 240)
}

fn hit(hit: &Hit, search_text: &str) -> Markup {
    let path = match &hit.meeting {
        Some(meeting) if hit.id.starts_with(&format!("{meeting}.")) => {
            format!("/meetings/{meeting}#{}", hit.id)
        }
        Some(meeting) if *meeting == *hit.id => components::meeting_path(meeting),
        _ if hit.kind == HitKind::Mail => format!("/mail/{0}#thread-{0}", hit.id),
        _ if hit.kind == HitKind::Task => format!("/tasks/{}", hit.id),
        _ => format!("/items/{}", hit.id),
    };
    let search_words: Vec<String> = search_text.split_whitespace().map(str::to_lowercase).collect();
    html! {
        li {
            div.head {
                a.title href=(path) { (text::inline(&words::capital(&hit.title))) }
                span.beside.muted {
                    @if hit.kind == HitKind::Decision { span.pill.good { "Decision" } }
                    (components::time_ago(hit.at))
                }
            }
            p {
                @for word in text::visible(&hit.excerpt).split(' ') {
                    @let is_sought = search_words.iter().any(|sought| word.to_lowercase().contains(sought));
                    @if is_sought { mark { (word) } } @else { (word) }
                    " "
                }
                @if let Some(event) = hit.event { (components::redact_link(event)) }
            }
        }
    }
}

//! What surrounds every page: the HTML document, the navigation, and what every room needs.

use amr_base::Error;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{access::Access, overview::Summary};
use crate::{
    assets,
    components::{Icon, desk_form},
    http::Rejection,
    pages::{Focus, Need, RenderedPage},
    text,
};

/// How many collapsed cards are listed, so that a long list does not push the page out of sight.
const MAX_COLLAPSED_CARDS: usize = 3;
const SECTIONS: [(&str, &str); 7] = [
    ("/", "Room"),
    ("/mail", "Mail"),
    ("/tasks", "Tasks"),
    ("/history", "History"),
    ("/scorecard", "Scorecard"),
    ("/bridges", "Bridges"),
    ("/setup", "Set-up"),
];

pub struct Frame<'a> {
    /// The id of the room that the page is of.
    pub room: &'a str,
    pub access: &'a Access,
    /// Every room that the key opens. It is empty for a room's own key.
    pub summaries: &'a [Summary],
}

/// A need, with its room if that is another.
type Card<'a> = (Need, Option<&'a Summary>);

impl Frame<'_> {
    pub fn around(&self, page: &RenderedPage) -> Markup {
        let cards = self.cards(page);
        let count = if cards.is_empty() { String::new() } else { format!("({}) ", cards.len()) };
        let project =
            self.own_summary().map_or_else(|| page.project.clone(), |it| self.name_of(it));
        let body = html! {
            body.on-device[*self.access == Access::Device] data-version=(*assets::VERSION) data-room=(self.room) {
                a.skip href="#page" { "Skip to the page" }
                header #top .row {
                    div.brand.row {
                        a.row href="/" aria-label="AMR" { img src="/assets/icon.svg" alt="" width="22" height="22"; b { "AMR" } }
                        (self.switcher(&project, page))
                    }
                    nav aria-label="Sections" {
                        @for (path, name) in SECTIONS {
                            a href=(path) aria-current=[(path == page.section).then_some("page")] { (name) }
                        }
                    }
                    (tools(cards.len()))
                }
                main {
                    (self.needs(&cards, &page.focus, &project))
                    div #page tabindex="-1" { (PreEscaped(&page.body)) }
                }
                div #overlay .stack data-own {
                    p #connection role="status" {}
                    p #toast role="status" {}
                }
            }
        };
        let title =
            format!("{count}{} · {} · AMR", text::visible(&page.title), text::visible(&project));
        document(&title, html! {}, body)
    }

    /// The page of a room that cannot be shown. The other rooms are still within reach.
    pub fn around_error(&self, error: &Error) -> Markup {
        let is_off = self.own_summary().is_some_and(|it| it.is_off);
        let body = html! {
            (error_notice(error))
            @if is_off {
                (desk_form("start", &format!("/start/{}", self.room), "", html! {
                    p.older.at-desk { button.primary { "Open it here, without its bridges" } }
                }))
            }
        };
        self.around(&RenderedPage {
            title: "Error".to_owned(),
            body: body.0,
            ..RenderedPage::default()
        })
    }

    fn own_summary(&self) -> Option<&Summary> {
        self.summaries.iter().find(|it| it.id == self.room)
    }

    fn others(&self) -> impl Iterator<Item = &Summary> {
        self.summaries.iter().filter(|it| it.id != self.room)
    }

    /// The name of the project's folder, with the one above it if another project has the same.
    fn name_of(&self, room: &Summary) -> String {
        let name = room.project.file_name().unwrap_or_default();
        let is_shared = self
            .summaries
            .iter()
            .any(|it| it.id != room.id && it.project.file_name() == Some(name));
        match room.project.parent().and_then(|it| it.file_name()).filter(|_| is_shared) {
            Some(above) => format!("{}/{}", above.display(), name.display()),
            None => name.display().to_string(),
        }
    }

    fn cards(&self, page: &RenderedPage) -> Vec<Card<'_>> {
        let mut cards: Vec<Card<'_>> = page.needs.iter().map(|need| (need.clone(), None)).collect();
        for room in self.others() {
            match room.answer.as_deref() {
                Some(Ok(needs)) => {
                    cards.extend(needs.iter().map(|need| (need.clone(), Some(room))))
                }
                Some(Err(error)) => cards.push((Need::of_broken_room(error), Some(room))),
                None => {}
            }
        }
        cards
    }

    fn switcher(&self, project: &str, page: &RenderedPage) -> Markup {
        if matches!(self.access, Access::Room(_)) {
            return html! { span.muted { (text::inline(project)) } };
        }
        let section = SECTIONS.iter().map(|(path, _)| *path).find(|path| *path == page.section);
        html! {
            details #projects .menu name="menu" {
                summary.button title="Switch projects" { span { (text::inline(project)) } }
                ul aria-label="Projects" {
                    @for room in self.summaries {
                        li id={ "project-" (room.id) } {
                            a.row href={ "/rooms/" (room.id) (section.unwrap_or("/")) } title=(room.project.display()) aria-current=[(room.id == self.room).then_some("true")] {
                                span { (text::inline(&self.name_of(room))) }
                                @match room.answer.as_deref() {
                                    _ if room.is_off => span.pill.last.attention[room.is_waiting] { "Stopped" @if room.is_waiting { ", and needs you" } },
                                    Some(Err(_)) => span.pill.bad.last { "Broken" },
                                    Some(Ok(needs)) if !needs.is_empty() => span.pill.attention.last { (needs.len()) },
                                    _ => {},
                                }
                            }
                        }
                    }
                    li.devices.at-desk { a.row href="/devices" { "Devices" } }
                }
            }
        }
    }

    fn needs(&self, cards: &[Card<'_>], focus: &Focus, project: &str) -> Markup {
        let is_open = |(need, room): &Card<'_>| match focus {
            _ if room.is_some() => false,
            Focus::All => true,
            Focus::Meeting(id) => need.meeting.as_ref() == Some(id),
            Focus::Nothing => false,
        };
        let is_listed = |index: usize, card: &Card<'_>| {
            index < MAX_COLLAPSED_CARDS || *focus == Focus::All || is_open(card)
        };
        let unlisted =
            cards.iter().enumerate().filter(|(index, card)| !is_listed(*index, card)).count();
        let is_incomplete = self.others().any(Summary::is_awaited);
        html! {
            section #needs .calm[cards.is_empty()] aria-labelledby="needs-title" {
                h2 #needs-title .row {
                    @if !cards.is_empty() { "Needs you " span.count { (cards.len()) } }
                    @else if !is_incomplete { (Icon::CHECK) "Nothing needs you" }
                    @if is_incomplete { span.muted { "Asking the other projects…" } }
                }
                @if !cards.is_empty() {
                    div.stack {
                        @for (index, card) in cards.iter().enumerate() {
                            @let (need, room) = card;
                            details.need.card id={ "need-" (need.id) } open[is_open(card)] hidden[!is_listed(index, card)] data-kind=(need.kind) data-room=[room.map(|it| &it.id)] {
                                summary {
                                    (PreEscaped(&need.summary))
                                    @if self.summaries.len() > 1 {
                                        span.project.pill.accent[room.is_some()] { (text::inline(&room.map_or(project.to_owned(), |it| self.name_of(it)))) }
                                    }
                                }
                                div.body.stack { (PreEscaped(&need.body)) }
                            }
                        }
                        @if unlisted > 0 { a #more-needs href="/" { "And " (unlisted) " more" } }
                    }
                }
            }
        }
    }
}

fn tools(needs: usize) -> Markup {
    html! {
        div.tools.row.last {
            @if needs > 0 {
                a #count .pill.attention href="#needs" {
                    (needs)
                    span.roomy { @if needs == 1 { " needs you" } @else { " need you" } }
                }
            }
            button #notify .quiet.at-desk type="button" data-own aria-pressed="false" aria-label="Browser notifications" title="Browser notifications" {
                (Icon::BELL)
            }
            button #theme .quiet type="button" aria-label="Switch between light and dark" title="Light or dark" {
                (Icon::THEME)
            }
            a #convene .button.primary href="/convene" { "Convene" }
        }
    }
}

/// Responds with an error page that shows nothing of the room.
pub fn error_response(Rejection { status, error, .. }: Rejection) -> Response {
    let body = html! { body { main { (error_notice(&error)) } } };
    (status, document("AMR", html! {}, body)).into_response()
}

/// The empty page that a browser loads first, at any address. Its script fetches the real page with
/// the stored key, or shows `error` if there is none. `key` and `room` are given only at sign-in.
pub fn loader_page(
    storage_name: &str,
    key: Option<&str>,
    room: Option<&str>,
    error: &Error,
) -> Markup {
    let head = html! {
        meta name="amr-key" data-storage=(storage_name) data-room=[room] content=[key];
        script type="module" src="/assets/loader.js" {}
    };
    let body = html! {
        body {
            noscript { p.banner { "The dashboard needs JavaScript." } }
            main #not-signed-in hidden { (error_notice(error)) }
        }
    };
    document("AMR", head, body)
}

pub fn error_notice(error: &Error) -> Markup {
    html! {
        div.notice.stack {
            img src="/assets/icon.svg" alt="" width="40" height="40";
            h1 { (text::sentence(&error.cause)) }
            p.muted { (text::sentence(&crate::remedy::on_page(error))) }
        }
    }
}

fn document(title: &str, head: Markup, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="/assets/icon.svg";
                @for name in assets::stylesheets() { link rel="stylesheet" href={ "/assets/" (name) }; }
                script src="/assets/theme.js" {}
                (head)
            }
            (body)
        }
    }
}

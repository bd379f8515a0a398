//! The pages and their routes. A page is a function from a `PageContext` to HTML. Every change goes
//! through a form that posts to the API.

mod bridges;
mod convene;
mod history;
mod home;
mod item;
mod mail;
mod meeting;
mod needs_you;
mod redact;
mod scorecard;
mod setup;
mod task;
mod tasks;
mod thread;

use amr_base::{Error, Result};
use amr_room::{Gate, Room, Status};
use axum::{
    Json, Router,
    extract::{Query, State},
    http::StatusCode,
    routing::{MethodRouter, get},
};
use jiff::Timestamp;
use maud::Markup;
use serde::{Deserialize, Serialize};

pub use self::needs_you::{Focus, Need};
use super::{DIRECTOR, Dashboard, Id, MaybeQuery, Shared, id_in};
use crate::{desk, http};

/// The query parameters of all pages. Each page reads the ones that it needs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PageQuery {
    /// The `{id}` in the path.
    #[serde(skip)]
    id: String,
    /// The words to search for.
    q: String,
    /// A search's filters, and how many hits it passes over. An empty filter is none.
    kind: String,
    author: String,
    offset: usize,
    before: Option<u64>,
    as_of: Option<u64>,
    /// Which version of a review to show, and whether to compare it with the one before.
    version: Option<usize>,
    since_previous: bool,
    /// The keys of the files whose diffs were asked for, with `-` between them.
    load: String,
    /// Likewise, the files that are shown with all of their unchanged lines.
    whole: String,
    /// Where a review's comment form is open.
    comment: Option<String>,
    rules: Option<String>,
    /// How the scorecard is grouped: `ide`, or by seat.
    by: Option<String>,
    trace: Option<String>,
    /// Whose mail to list: what it got, or all that it got and sent.
    inbox: Option<String>,
    with: Option<String>,
    /// Whom to write to.
    to: Option<String>,
    /// Whether a thread was opened in order to reply.
    reply: bool,
}

/// Everything that a page is rendered from.
struct PageContext<'a> {
    dashboard: &'a Dashboard,
    room: &'a mut Room,
    status: Status,
    /// What waits for approval. It is read before the page, so a hash is never newer than the
    /// change that is shown with it.
    gates: Vec<Gate>,
    now: Timestamp,
    query: PageQuery,
}

/// What a page function makes.
struct Page {
    title: String,
    /// The path of the navigation link to highlight.
    section: &'static str,
    focus: Focus,
    body: Markup,
}

impl Page {
    fn new(title: impl Into<String>, section: &'static str, body: Markup) -> Self {
        Self { title: title.into(), section, focus: Focus::Nothing, body }
    }
}

/// A page as the room sends it to the desk, which puts its frame around it.
#[derive(Default, Serialize, Deserialize)]
pub struct RenderedPage {
    pub project: String,
    pub title: String,
    pub section: String,
    pub focus: Focus,
    pub needs: Vec<Need>,
    pub body: String,
}

impl<'a> PageContext<'a> {
    fn new(dashboard: &'a Dashboard, room: &'a mut Room) -> Result<Self> {
        let status = room.tick_then_view().status(DIRECTOR)?;
        // One may have been approved since the status was read.
        let gates = status
            .approvals
            .iter()
            .filter_map(|pending| room.tick_then_view().gate(DIRECTOR, &pending.id).ok())
            .collect();
        Ok(Self { dashboard, now: room.now(), room, status, gates, query: PageQuery::default() })
    }
}

pub fn router() -> Router<Shared> {
    let not_found = |_: &mut PageContext<'_>| {
        Err(Error::not_found("There is no such page.", "Choose one above."))
    };
    Router::new()
        .route("/", route(home::page))
        .route("/convene", route(convene::page))
        .route("/meetings/{id}", route(meeting::page))
        .route("/mail", route(mail::page))
        .route("/mail/{id}", route(thread::page))
        .route("/tasks", route(tasks::page))
        .route("/tasks/{id}", route(task::page))
        .route("/redact/{id}", route(redact::page))
        .route("/needs", get(needs))
        .route("/bridges", route(bridges::page))
        .route("/scorecard", route(scorecard::page))
        .route("/history", route(history::page))
        .route("/items/{id}", route(item::page))
        .route("/setup", route(setup::page))
        .fallback(route(not_found))
}

/// Makes a handler from a page function. If the page fails, its error is shown within the usual
/// frame.
fn route(page: fn(&mut PageContext<'_>) -> Result<Page>) -> MethodRouter<Shared> {
    get(move |State(dashboard): State<Shared>, id: Id, query: MaybeQuery<PageQuery>| async move {
        dashboard
            .clone()
            .with_room(move |room| {
                let mut context = PageContext::new(&dashboard, room)?;
                let rendered = match query {
                    Ok(Query(query)) => {
                        context.query = PageQuery { id: id_in(id), ..query };
                        page(&mut context)
                    }
                    Err(wrong) => {
                        Err(Error::invalid(wrong.body_text() + ".", "Check the address."))
                    }
                };
                let mut status = StatusCode::OK;
                let rendered = rendered.unwrap_or_else(|error| {
                    status = http::status_of(error.kind);
                    let title = if status == StatusCode::NOT_FOUND { "Not found" } else { "Error" };
                    Page::new(title, "", desk::error_notice(&error))
                });
                let Page { title, section, focus, body } = rendered;
                let needs = needs_you::gather(&mut context)?;
                let project = context.room.project().name();
                Ok((
                    status,
                    Json(RenderedPage {
                        project,
                        title,
                        section: section.to_owned(),
                        focus,
                        needs,
                        body: body.0,
                    }),
                ))
            })
            .await
    })
}

/// What the room needs of the Director, for the pages of other rooms.
async fn needs(State(dashboard): State<Shared>) -> Result<Json<Vec<Need>>, http::Rejection> {
    dashboard
        .clone()
        .with_room(move |room| needs_you::gather(&mut PageContext::new(&dashboard, room)?))
        .await
        .map(Json)
}

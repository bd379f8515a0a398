//! The style sheets, scripts and icon, embedded in the binary. They contain no data of the room, so
//! they are served without the key.

use std::sync::LazyLock;

use amr_base::words::hash;
use axum::{
    extract::Path,
    http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};

const CSS: &str = "text/css; charset=utf-8";
const JS: &str = "text/javascript; charset=utf-8";

macro_rules! assets {
    ($($name:literal: $media_type:expr),+ $(,)?) => {
        &[$(($name, $media_type, include_str!(concat!("assets/", $name)))),+]
    };
}

/// The name, media type and content of each asset.
const ASSETS: &[(&str, &str, &str)] = assets![
    "base.css": CSS,
    "components.css": CSS,
    "prose.css": CSS,
    "needs-you.css": CSS,
    "seats.css": CSS,
    "mail.css": CSS,
    "convene.css": CSS,
    "setup.css": CSS,
    "meeting.css": CSS,
    "review.css": CSS,
    "teamwork.css": CSS,
    "bridges.css": CSS,
    "desk.css": CSS,
    "icon.svg": "image/svg+xml",
    "theme.js": JS,
    "loader.js": JS,
    "key.js": JS,
    "main.js": JS,
    "clock.js": JS,
    "drafts.js": JS,
    "forms.js": JS,
    "live.js": JS,
    "mentions.js": JS,
    "morph.js": JS,
    "notices.js": JS,
    "review.js": JS,
    "rooms.js": JS,
    "files.js": JS,
    "unsent.js": JS,
];

/// A hash of all assets. A page that was left open during an upgrade sees it change, and reloads.
pub static VERSION: LazyLock<String> = LazyLock::new(|| {
    hash(&ASSETS.iter().map(|(_, _, content)| *content).collect::<String>())[..16].to_owned()
});

pub fn stylesheets() -> impl Iterator<Item = &'static str> {
    ASSETS.iter().filter(|(_, media_type, _)| *media_type == CSS).map(|(name, _, _)| *name)
}

pub async fn serve(Path(name): Path<String>, headers: HeaderMap) -> Response {
    let Some((_, media_type, content)) = ASSETS.iter().find(|(known, _, _)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let etag = format!("\"{}\"", *VERSION);
    let is_unchanged = headers.get(IF_NONE_MATCH).is_some_and(|known| *known == etag);
    let headers = [(CONTENT_TYPE, *media_type), (CACHE_CONTROL, "no-cache"), (ETAG, &etag)];
    if is_unchanged {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, *content).into_response()
}

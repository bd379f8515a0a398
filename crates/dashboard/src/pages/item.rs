//! The page that shows one message, note or other item in full.

use amr_base::Result;
use amr_room::ReadRequest;
use maud::html;

use super::{Page, PageContext};
use crate::{DIRECTOR, components, text};

pub fn page(context: &mut PageContext<'_>) -> Result<Page> {
    let reading = ReadRequest { id: Some(context.query.id.clone()), ..ReadRequest::default() };
    let sections = context.room.tick_then_view().read(DIRECTOR, &reading, usize::MAX)?.sections;
    let body = html! {
        div.head { h1 { (text::inline(&context.query.id)) } (components::redact_link(&context.query.id)) }
        @for section in &sections {
            article.card.text.stack {
                header.row { (text::inline(&section.heading)) }
                (text::prose(&section.text))
                details.more { summary { "Exact text" } (text::source(&section.text)) }
            }
        }
    };
    Ok(Page::new(&context.query.id, "/history", body))
}

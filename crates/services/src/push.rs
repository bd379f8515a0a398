//! Sends a notification to an ntfy topic.

use crate::{Fault, client::Client};

/// Pressing the notification opens `link`.
pub fn send(topic_url: &str, text: &str, link: Option<&str>) -> Result<(), Fault> {
    let mut headers = vec![("Content-Type", "text/plain"), ("Title", "AMR")];
    headers.extend(link.map(|link| ("Click", link)));
    Client::new("The push service", Vec::new())
        .send(topic_url, &headers, Some(text))?
        .success()
        .map(drop)
}

//! Borrows the system's clipboard, and puts back what it held.

use std::{borrow::Cow, path::PathBuf};

#[cfg(target_os = "macos")]
use arboard::SetExtApple;
#[cfg(all(unix, not(target_os = "macos")))]
use arboard::SetExtLinux;
#[cfg(windows)]
use arboard::SetExtWindows;
use arboard::{Error, ImageData, Set};

use crate::Result;

pub struct Clipboard {
    system: arboard::Clipboard,
    saved: Option<Content>,
    /// What we last put there, or had the IDE put there.
    ours: Option<String>,
    is_serving: bool,
}

enum Content {
    Nothing,
    Files(Vec<PathBuf>),
    Text { plain: String, html: Option<String> },
    Image(ImageData<'static>),
}

fn failed(error: Error) -> String {
    format!("the clipboard cannot be used: {error}")
}

fn if_there<T>(read: Result<T, Error>) -> Result<Option<T>> {
    match read {
        Err(Error::ContentNotAvailable) => Ok(None),
        read => read.map(Some).map_err(failed),
    }
}

impl Clipboard {
    pub fn open() -> Result<Self> {
        Ok(Self {
            system: arboard::Clipboard::new().map_err(failed)?,
            saved: None,
            ours: None,
            is_serving: false,
        })
    }

    /// What is restored may be a password, which its owner had kept out of the history.
    fn set(&mut self) -> Set<'_> {
        #[cfg(windows)]
        return self.system.set().exclude_from_monitoring();
        #[cfg(not(windows))]
        self.system.set().exclude_from_history()
    }

    fn content(&mut self) -> Result<Content> {
        if let Some(files) = self.system.get().file_list().ok().filter(|files| !files.is_empty()) {
            return Ok(Content::Files(files));
        }
        let text = if_there(self.system.get_text());
        if let Some(plain) = text.clone().ok().flatten().filter(|text| !text.is_empty()) {
            let html = self.system.get().html().ok().filter(|html| *html != plain);
            return Ok(Content::Text { plain, html });
        }
        // Some programs answer a request for text with their picture, which reads as a fault.
        match if_there(self.system.get_image())? {
            Some(image) => Ok(Content::Image(image)),
            None => text.map(|_| Content::Nothing),
        }
    }

    pub fn save(&mut self) -> Result<()> {
        (self.saved, self.ours) = (Some(self.content()?), None);
        Ok(())
    }

    pub fn put(&mut self, text: &str) -> Result<()> {
        self.ours = Some(text.to_owned());
        self.set().text(text).map_err(failed)
    }

    /// The text that has replaced ours, once one has.
    pub fn take_new(&mut self) -> Option<String> {
        let text = self.system.get_text().ok().filter(|text| Some(text) != self.ours.as_ref())?;
        self.ours = Some(text.clone());
        Some(text)
    }

    /// Whether the clipboard's content now comes from this process.
    pub fn is_serving(&self) -> bool {
        self.is_serving
    }

    /// Leaves alone what a person has copied since. The IDE copies late at times, so only
    /// `was_touched` tells the two apart.
    pub fn restore(&mut self, was_touched: bool) -> Result<()> {
        let Some(saved) = self.saved.take().filter(|_| self.ours.is_some()) else { return Ok(()) };
        let is_new = was_touched
            && match self.content() {
                Err(_) | Ok(Content::Nothing) => false,
                Ok(Content::Text { plain, .. }) => Some(plain) != self.ours,
                Ok(_) => true,
            };
        self.is_serving = !is_new && !matches!(saved, Content::Nothing);
        if is_new {
            return Ok(());
        }
        match saved {
            Content::Nothing => self.system.clear(),
            // On Windows they would only join our text.
            Content::Files(files) => {
                self.system.clear().and_then(|()| self.set().file_list(&files))
            }
            Content::Text { plain, html: None } => self.set().text(plain),
            Content::Text { plain, html: Some(html) } => {
                self.set().html(Cow::from(html), Some(plain.into()))
            }
            Content::Image(image) => self.set().image(image),
        }
        .map_err(failed)
    }
}

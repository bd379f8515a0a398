//! The desk's folder, and the secrets that open the desk and each room.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use amr_base::{Result, files, words::hash};
use jiff::Timestamp;

const KEY_FILE: &str = "dashboard.key";
const KEY_BYTES: usize = 32;
const TICKET_LIFETIME_MS: i64 = 120_000;

/// Where the desk keeps its files. It is among the rooms, so that the rules which keep agents out of
/// those cover it too.
pub fn folder(home: &Path) -> PathBuf {
    home.join("rooms").join("desk")
}

pub fn new_secret() -> String {
    files::random_hex(KEY_BYTES)
}

/// Compares by hash, so that the time taken reveals nothing about the secret.
pub fn matches_secret(given: &str, secret: &str) -> bool {
    hash(given) == hash(secret)
}

/// The key to one room, or to the desk and so to all of them. It is a file in their folder, so that
/// an open page stays signed in when the server restarts.
#[derive(Clone)]
pub struct Key(String);

impl Key {
    pub fn load(folder: &Path) -> Option<Self> {
        let stored =
            amr_base::text::lossy(&fs::read(folder.join(KEY_FILE)).ok()?).trim().to_owned();
        let is_key =
            stored.len() == 2 * KEY_BYTES && stored.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_key.then_some(Self(stored))
    }

    pub fn load_or_make(folder: &Path) -> Result<Self> {
        Self::load(folder).map_or_else(|| Self::replace(folder), Ok)
    }

    /// Makes a new key, which signs out every browser and script that has the old one.
    pub fn replace(folder: &Path) -> Result<Self> {
        let key = new_secret();
        files::replace_durably(&folder.join(KEY_FILE), key.as_bytes()).map(|()| Self(key))
    }

    pub fn token(&self) -> &str {
        &self.0
    }

    pub fn is(&self, given: &str) -> bool {
        matches_secret(given, &self.0)
    }

    /// Makes a short-lived ticket that signs a browser in once. The browser is started with a
    /// ticket and not with the key, because other accounts can read its command line.
    pub fn ticket(&self) -> String {
        self.ticket_until(Timestamp::now().as_millisecond() + TICKET_LIFETIME_MS)
    }

    fn ticket_until(&self, expiry: i64) -> String {
        format!("{expiry}.{}", hash(&format!("{expiry} {}", self.0)))
    }

    /// Returns whether the ticket is genuine, unexpired and unused. It is marked as used with a file
    /// in `folder`, because several processes take tickets.
    pub fn redeem(&self, ticket: &str, folder: &Path) -> bool {
        let now = Timestamp::now().as_millisecond();
        let Ok(expiry) = ticket.split('.').next().unwrap_or_default().parse() else { return false };
        if !matches_secret(ticket, &self.ticket_until(expiry)) || expiry < now {
            return false;
        }
        let used = folder.join("tickets");
        for old in files::entries(&used) {
            if old.file_name().and_then(|name| name.to_str()?.parse::<i64>().ok()) < Some(now) {
                let _ = fs::remove_file(old);
            }
        }
        files::create_private_dir(&used).is_ok()
            && File::create_new(used.join(expiry.to_string())).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_good_once_until_it_expires_and_for_its_own_key_alone() {
        let folder = tempfile::tempdir().unwrap();
        let key = Key("a".repeat(64));
        let redeem = |ticket: &str| key.redeem(ticket, folder.path());
        let ticket = key.ticket();
        assert_eq!([redeem(&ticket), redeem(&ticket)], [true, false]);
        assert!(!redeem(&key.ticket_until(Timestamp::now().as_millisecond() - 1)));
        assert!(!redeem(&Key("b".repeat(64)).ticket_until(i64::MAX)));
    }
}

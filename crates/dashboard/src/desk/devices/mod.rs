//! The Director's paired devices, and the port that they reach the desk by. All of it is one file,
//! which holds only the hashes of keys and codes.

mod page;

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use amr_base::{Error, Lock, Result, files, text, words};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub(super) use self::page::{invite, page, pair, revoke};
use super::{folder, new_secret};

const FILE: &str = "devices.json";
const CODE_LIFETIME: SignedDuration = SignedDuration::from_mins(10);
const MAX_DEVICES: usize = 32;
const MAX_NAME_CHARS: usize = 40;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Devices {
    /// It is `None` until the Director asks for it, and then no device gets in.
    pub port: Option<DevicePort>,
    /// The ntfy topic that is told when something needs the Director.
    pub push_url: Option<String>,
    pub paired: Vec<Device>,
    /// The one code that can be scanned now.
    invited: Option<Invited>,
    /// Why the port could not be opened, and why the last notification failed.
    pub port_problem: Option<String>,
    pub push_problem: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DevicePort {
    /// The origin that a device opens.
    pub url: String,
    pub listen: SocketAddr,
    /// The certificate and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub paired_at: Timestamp,
    key_hash: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Invited {
    name: String,
    code_hash: String,
    until: Timestamp,
}

/// The link that pairs one device. Its code is in the fragment, which no server on the way is sent.
#[derive(Debug, Clone, Serialize)]
pub struct Invitation {
    pub name: String,
    pub url: String,
    pub until: Timestamp,
}

impl Devices {
    pub fn load(home: &Path) -> Result<Self> {
        let path = folder(home).join(FILE);
        let Some(json) = files::read_if_present(&path)? else { return Ok(Self::default()) };
        text::parse_json(&json).map_err(|_| {
            Error::new(
                format!("{} cannot be read.", path.display()),
                "Delete it, and pair your devices again.",
            )
        })
    }

    /// Changes the file, unless `change` fails.
    pub fn update<T>(home: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let folder = folder(home);
        files::create_private_dir(&folder)?;
        let _lock = Lock::acquire(&folder.join("devices.lock"))?;
        let mut devices = Self::load(home)?;
        let outcome = change(&mut devices)?;
        files::replace_durably(
            &folder.join(FILE),
            &serde_json::to_vec_pretty(&devices).unwrap_or_default(),
        )?;
        Ok(outcome)
    }

    pub(super) fn admits(&self, key: &str) -> bool {
        let hash = words::hash(key);
        self.port.is_some() && self.paired.iter().any(|device| device.key_hash == hash)
    }

    /// Makes a code, which takes the place of any earlier one.
    pub fn invite(&mut self, name: &str) -> Result<Invitation> {
        let Some(port) = &self.port else {
            return Err(Error::new(
                "Devices are off.",
                "Give the desk an address first, with `amr device on URL`.",
            ));
        };
        let name = words::one_line(name);
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
            return Err(Error::invalid(
                "That cannot be a device's name.",
                format!("Use 1 to {MAX_NAME_CHARS} characters."),
            ));
        }
        if self.position_of(&name).is_some() {
            let cause = format!("A device is already named {}.", words::quoted(&name));
            return Err(Error::new(cause, "Choose another name, or revoke that one first."));
        }
        if self.paired.len() >= MAX_DEVICES {
            return Err(Error::new(
                format!("{MAX_DEVICES} devices are paired, which is the limit."),
                "Revoke one.",
            ));
        }
        let code = new_secret();
        let until = Timestamp::now() + CODE_LIFETIME;
        self.invited = Some(Invited { name: name.clone(), code_hash: words::hash(&code), until });
        Ok(Invitation { name, url: format!("{}/pair#{code}", port.url), until })
    }

    fn invited_with(&self, code: &str) -> Option<&Invited> {
        self.invited
            .as_ref()
            .filter(|it| it.code_hash == words::hash(code) && Timestamp::now() < it.until)
    }

    /// Uses the code up, and returns the new device's key.
    fn pair(&mut self, code: &str) -> Result<String> {
        let Some(name) = self.invited_with(code).map(|invited| invited.name.clone()) else {
            return Err(Error::new(
                "That code has been used, or has expired.",
                "Make a new one at your computer.",
            ));
        };
        let key = new_secret();
        self.invited = None;
        self.paired.push(Device { name, paired_at: Timestamp::now(), key_hash: words::hash(&key) });
        Ok(key)
    }

    /// Ends the device's key, or the code that was made for it.
    pub fn revoke(&mut self, name: &str) -> Result<()> {
        let invited = self.invited.take_if(|it| it.name.to_lowercase() == name.to_lowercase());
        let paired = self.position_of(name).map(|place| self.paired.remove(place));
        if invited.is_some() || paired.is_some() {
            return Ok(());
        }
        let names: Vec<&str> = self.paired.iter().map(|device| device.name.as_str()).collect();
        let remedy = if names.is_empty() {
            "None is paired.".to_owned()
        } else {
            words::suggest(name, names)
        };
        Err(Error::not_found(format!("No device is named {}.", words::quoted(name)), remedy))
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        self.paired.iter().position(|device| device.name.to_lowercase() == name.to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_pairs_once_and_only_while_it_is_the_latest_and_fresh() {
        let port = DevicePort {
            url: "https://desk.example".into(),
            listen: ([127, 0, 0, 1], 1).into(),
            tls: None,
        };
        let mut devices = Devices { port: Some(port), ..Devices::default() };
        let invite = |devices: &mut Devices, name| {
            devices.invite(name).unwrap().url.split_once('#').unwrap().1.to_owned()
        };
        let [replaced, latest] = ["tablet", "phone"].map(|name| invite(&mut devices, name));
        assert!(devices.pair(&replaced).is_err());
        let key = devices.pair(&latest).unwrap();
        assert!(devices.pair(&latest).is_err());
        assert_eq!([devices.admits(&key), devices.admits(&latest)], [true, false]);

        let expired = invite(&mut devices, "tablet");
        devices.invited.as_mut().unwrap().until = Timestamp::now();
        assert!(devices.pair(&expired).is_err());
    }
}

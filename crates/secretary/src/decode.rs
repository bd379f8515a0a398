//! Reads a stored event. Every process reads every event, and most are mail, so mail has a short
//! cut: the derived reader copies each line three times over to find its type.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{
        DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor, value::MapAccessDeserializer,
    },
};

use crate::{Event, Message, Record};

impl Record {
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
            .map(|Mail(record)| record)
            .or_else(|_| serde_json::from_str(json))
    }
}

/// A message whose fields are in the order in which they are written.
struct Mail(Record);

impl<'de> Deserialize<'de> for Mail {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(MailVisitor)
    }
}

struct MailVisitor;

impl<'de> Visitor<'de> for MailVisitor {
    type Value = Mail;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Mail, A::Error> {
        let (seq, at, by) =
            (field(&mut map, "seq")?, field(&mut map, "at")?, field(&mut map, "by")?);
        if field::<_, &str>(&mut map, "type")? != "message_sent" {
            return Err(Error::custom("no message"));
        }
        let message = Message::deserialize(MapAccessDeserializer::new(Rest(map)))?;
        Ok(Mail(Record { seq, at, by, event: Event::MessageSent(message) }))
    }
}

fn field<'de, A: MapAccess<'de>, T: Deserialize<'de>>(
    map: &mut A,
    name: &'static str,
) -> Result<T, A::Error> {
    match map.next_key::<&str>()? {
        Some(key) if key == name => map.next_value(),
        _ => Err(Error::missing_field(name)),
    }
}

/// The fields after the first four. The chain's hash takes the last of two that have one name,
/// so a repeat that went unseen would be an edit that verifies.
struct Rest<A>(A);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Rest<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        match self.0.next_key::<&str>()? {
            Some("seq" | "at" | "by" | "type") => Err(Error::custom("a repeated field")),
            key => key.map(|key| seed.deserialize(key.into_deserializer())).transpose(),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = r#""seq":7,"at":"2026-01-02T03:04:05Z","by":"codex""#;
    const MAIL: &str = r#""type":"message_sent","id":"msg7","to":"all","recipients":["claude"],"body":"a\n\"b\"","priority":"high","reply_to":3,"asks":true,"format":1,"chain":"ab""#;

    #[test]
    fn mail_as_it_is_written_takes_the_short_cut() {
        let derived: Record = serde_json::from_str(&format!("{{{HEAD},{MAIL}}}")).unwrap();
        let written = serde_json::to_string(&derived).unwrap();
        assert_eq!(serde_json::from_str::<Mail>(&written).unwrap().0, derived);
    }

    #[test]
    fn the_short_cut_changes_no_result() {
        let lines = [
            (format!("{{{HEAD},{MAIL}}}"), true),
            (format!("{{{MAIL},{HEAD}}}"), true),
            (format!(r#"{{{HEAD},"type":"mail_read","messages":[3]}}"#), true),
            (format!(r#"{{{HEAD},"type":"message_sent"}}"#), false),
            (format!("{{{HEAD},{MAIL}}} more"), false),
        ];
        let repeats = [
            r#""seq":8"#,
            r#""at":"2026-02-02T03:04:05Z""#,
            r#""by":"director""#,
            r#""\u0062y":"director""#,
            r#""type":"message_sent""#,
            r#""body":"b""#,
            r#""asks":false"#,
        ];
        let repeats = repeats.map(|field| (format!("{{{HEAD},{MAIL},{field}}}"), false));
        for (line, is_an_event) in lines.into_iter().chain(repeats) {
            let derived = serde_json::from_str::<Record>(&line).ok();
            assert_eq!(derived.is_some(), is_an_event, "{line}");
            assert_eq!(Record::from_json(&line).ok(), derived, "{line}");
        }
    }
}

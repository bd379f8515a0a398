//! Edits TOML in place, keeping its comments, order and layout.

use serde::{Deserialize, Serialize, de::IntoDeserializer};
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

pub fn merge(text: &str, wanted: &Value) -> Result<String, String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let start = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
        format!("{} on line {}", error.message().trim(), text[..start].matches('\n').count() + 1)
    })?;
    merge_into(document.as_table_mut(), wanted.as_object().unwrap_or(&Map::new()))?;
    Ok(document.to_string())
}

fn merge_into(table: &mut dyn TableLike, wanted: &Map<String, Value>) -> Result<(), String> {
    for (key, value) in wanted {
        let present = table.get(key).and_then(Item::as_value).and_then(plain);
        match (value, present) {
            (_, Some(present)) if present == *value => {}
            (Value::Object(fields), _) => {
                if !table.contains_key(key) {
                    let mut inner = Table::new();
                    inner.set_implicit(true);
                    table.insert(key, Item::Table(inner));
                }
                let inner = table.get_mut(key).and_then(Item::as_table_like_mut);
                merge_into(inner.ok_or(format!("`{key}` is not a table"))?, fields)?;
            }
            (Value::Array(items), Some(Value::Array(present))) if !super::is_whole_value(key) => {
                let list = table
                    .get_mut(key)
                    .and_then(Item::as_array_mut)
                    .ok_or(format!("`{key}` is not a list"))?;
                for item in items.iter().filter(|item| !present.contains(item)) {
                    list.push(formatted(item)?);
                }
            }
            _ => drop(table.insert(key, Item::Value(formatted(value)?))),
        }
    }
    Ok(())
}

fn plain(value: &toml_edit::Value) -> Option<Value> {
    Value::deserialize(value.clone().into_deserializer()).ok()
}

fn formatted(value: &Value) -> Result<toml_edit::Value, String> {
    value.serialize(toml_edit::ser::ValueSerializer::new()).map_err(|error| error.to_string())
}

//! Edits JSON in place, keeping its comments, order and layout.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde_json::{Map, Value};

/// Comments and trailing commas are common in settings; the parser's other liberties are not.
fn options() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

pub fn merge(text: &str, wanted: &Value) -> Result<String, String> {
    let root = CstRootNode::parse(text, &options()).map_err(|error| error.to_string())?;
    let object = root.object_value_or_create().ok_or("it does not hold a JSON object")?;
    merge_into(&object, wanted.as_object().unwrap_or(&Map::new()))?;
    Ok(root.to_string())
}

fn merge_into(object: &CstObject, wanted: &Map<String, Value>) -> Result<(), String> {
    for (key, value) in wanted {
        let Some(property) = object.get(key) else {
            object.append(key, input(value));
            continue;
        };
        let present = property.value().and_then(|node| node.to_serde_value());
        match value {
            _ if present.as_ref() == Some(value) => {}
            Value::Object(fields) => {
                merge_into(
                    &property.object_value().ok_or(format!("`{key}` is not an object"))?,
                    fields,
                )?;
            }
            Value::Array(items) if !super::is_whole_value(key) => {
                let list = property.array_value().ok_or(format!("`{key}` is not a list"))?;
                let present = present.as_ref().and_then(Value::as_array);
                for item in
                    items.iter().filter(|item| !present.is_some_and(|list| list.contains(item)))
                {
                    list.append(input(item));
                }
            }
            _ => property.set_value(input(value)),
        }
    }
    Ok(())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}

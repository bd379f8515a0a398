/// Why something was not done, and what to do instead.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, schemars::JsonSchema, thiserror::Error)]
#[error("{cause}{}{remedy}", if cause.ends_with('\n') { "" } else { " " })]
pub struct Refusal {
    pub cause: String,
    pub remedy: String,
}

impl Refusal {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }
}

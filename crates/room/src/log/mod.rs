//! The log, and everything that is derived from it or kept beside it.

pub mod archive;
pub mod idempotency;
pub mod index;
pub mod integrity;
pub mod ledger;
pub mod mirror;
pub mod reindex;
pub mod request_keys;
mod view;

pub(crate) use view::View;

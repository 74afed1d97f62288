//! The `snapshots` settings.

use schemars::JsonSchema;
use serde::Deserialize;

pub const HARMLESS: &[&str] = &[];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Snapshots {}

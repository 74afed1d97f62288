use std::collections::BTreeMap;

/// `None` is a tombstone.
pub type Table = BTreeMap<String, Option<Vec<u8>>>;

/// Later tables win, and deleted keys are left out for good.
pub fn merge_tables(tables: Vec<Table>) -> Table {
    let mut merged: Table = tables.into_iter().flatten().collect();
    merged.retain(|_, value| value.is_some());
    merged
}

//! `eval` and `badcase`.

mod badcase;
mod live;
mod recorded;

use crate::support::*;

/// A live case that passes as recorded.
const PORT_CASE: &str = r#"Changes a port.
=== set
live: yes
=== file app.conf
port 80
=== user
Use port 8080.
=== reply
-> edit_file {"path": "app.conf", "old_text": "80", "new_text": "8080"}
=== reply
Done.
=== check
test "$(cat app.conf)" = "port 8080" # the hidden check
"#;

fn failures(rows: &Value) -> Vec<String> {
    let failed = rows.as_array().expect("rows").iter().filter(|row| row["passed"] != true);
    failed.map(|row| format!("{}: {}", row["name"], row["reason"].as_str().unwrap_or_default())).collect()
}

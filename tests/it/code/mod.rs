//! Finding code, and catching broken edits.

mod diagnostics;
mod grep;
mod search;

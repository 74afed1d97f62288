//! Finding code, and catching broken edits.

mod grep;

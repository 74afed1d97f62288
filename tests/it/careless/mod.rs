//! What real models send: calls as text, other agents' names, abridged files, loops and unchecked claims.

mod arguments;
mod done;
mod loops;
mod mangled;
mod profiles;
mod text_calls;
mod todo;
mod writes;

const AUTO: &[&str] = &["--approval", "auto", "-p", "go"];
const AUTO_JSON: &[&str] = &["--approval", "auto", "-p", "go", "--output-format", "json"];

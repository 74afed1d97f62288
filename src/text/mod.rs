//! Text as it really comes: encodings, widths, control codes, sizes and differences.

mod cut;
mod diff;
mod encoding;
mod evidence;
pub mod fit;
pub mod input_method;
mod markdown;
mod secrets;
mod terminal;
mod tokens;
pub mod words;

pub use cut::*;
pub use diff::*;
pub use encoding::*;
pub use evidence::*;
pub use markdown::*;
pub use secrets::*;
pub use terminal::*;
pub use tokens::*;

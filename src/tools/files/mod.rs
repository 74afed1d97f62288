//! The tools that read and change files.

mod edit_file;
mod indentation;
mod line_ends;
mod line_numbers;
mod list_dir;
mod matching;
mod page;
mod placeholders;
mod read_file;
mod shared;
mod text_file;
mod write_file;

use std::sync::Arc;

pub use list_dir::listing;
pub use read_file::read_page;
pub use shared::SharedFiles;

use super::Tool;

/// `read_file`, `write_file`, `edit_file` and `list_dir`, in the order in which a request lists them.
pub fn tools() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(read_file::ReadFile),
        Arc::new(write_file::WriteFile),
        Arc::new(edit_file::EditFile),
        Arc::new(list_dir::ListDir),
    ]
}

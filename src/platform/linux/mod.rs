//! Linux.

mod members;
mod sandbox;
mod start;

pub use members::members;
pub use sandbox::why_no_sandbox;
pub use start::start;

pub const SYSTEM: super::System = super::System {
    ignores_letter_case: false,
    always_has_screen: false,
    second_temp_folder: None,
    sandbox_name: "Landlock",
    closes_inner_folders: false,
};

//! The terminal itself: bytes in, bytes out, and its modes. `burst` tells typing from a paste that is not marked as
//! one.

mod burst;
mod decode;
mod palette;
mod paste;
mod screen;
mod tty;

pub use burst::Keyboard;
pub use decode::{Input, Key};
pub use paste::was_pasted;
pub use screen::Screen;
pub use tty::{Signal, Signals, Tty};

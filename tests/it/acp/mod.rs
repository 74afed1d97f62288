//! `paicli acp`, driven as an editor drives it.

mod editor;
mod real;
mod sessions;
mod turns;

use editor::Editor;

use crate::support::*;

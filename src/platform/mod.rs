//! All that differs between Linux, macOS and Windows. No other module names a system's own API.
//!
//! `unix` and `windows` give the same functions, and `linux` and `macos` complete `unix`. What can be said of Windows
//! without a system call is in `windows_rules`, which is tested on every system.

mod files;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(all(unix, not(target_os = "linux")))]
mod macos;
mod paths;
mod process;
#[cfg(all(target_os = "linux", test))]
#[path = "macos/seatbelt.rs"]
mod seatbelt;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
mod windows_rules;

pub use files::*;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(all(unix, not(target_os = "linux")))]
pub use macos::*;
pub use paths::*;
pub use process::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The facts about this operating system that other modules depend on.
pub struct System {
    /// Commands run in Git Bash, the console needs no locale, and the names of variables have no letter case.
    pub is_windows: bool,
    pub ignores_letter_case: bool,
    /// If not, an environment variable names the screen.
    pub always_has_screen: bool,
    /// The program that opens an address in the user's browser, and the arguments that come before the address.
    pub address_opener: (&'static str, &'static [&'static str]),
    /// Where programs put their scratch files, whatever `TMPDIR` says.
    pub second_temp_folder: Option<&'static str>,
    pub sandbox_name: &'static str,
    /// Whether the sandbox can close a folder that lies in an open one.
    pub closes_inner_folders: bool,
}

/// What the terminal or another program can tell this process.
#[derive(Clone, Copy, PartialEq)]
pub enum SignalKind {
    Resize,
    /// Ctrl-C.
    Interrupt,
    /// Ctrl-\, or Ctrl-Break.
    Quit,
    Terminate,
    /// The terminal has been closed.
    HangUp,
}

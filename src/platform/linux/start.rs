//! Starting a program without copying our memory first.
//!
//! The standard library forks when a child has to set itself up, which costs more than a short command does.
//! Here, as in `posix_spawn`, the child borrows our memory and this thread waits until the program has replaced it.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use super::sandbox::Restriction;
use crate::platform::{Program, Streams, handler_of, lead_own_session};

const STACK_BYTES: usize = 64 * 1024;
const LAST_SIGNAL: c_int = 64;

/// All that the child needs. It may not allocate or take a lock: our other threads run on in the same memory.
struct Child<'a> {
    file: CString,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    folder: CString,
    streams: &'a Streams,
    restriction: Option<Restriction>,
    report: Option<RawFd>,
    failure: Option<io::Error>,
}

/// Runs `file` as `program`, in a session of its own. The caller has to wait for it.
pub fn start(file: &Path, program: &Program, streams: Streams, report: Option<RawFd>) -> io::Result<Pid> {
    let words = std::iter::once(&program.name).chain(&program.arguments);
    let arguments = words.map(c_string).collect::<io::Result<Vec<_>>>()?;
    let lines = program.environment.iter().map(|(name, value)| c_string([&**name, value].join("=".as_ref())));
    let environment = lines.collect::<io::Result<Vec<_>>>()?;
    let mut child = Child {
        file: c_string(file)?,
        arguments: pointers(&arguments),
        environment: pointers(&environment),
        folder: c_string(&program.folder)?,
        streams: &streams,
        restriction: program.limits.as_ref().map(Restriction::new).transpose()?,
        report,
        failure: None,
    };
    // To run a script with no `#!`, the C library copies the list of arguments onto the stack.
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>() + arguments.len());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;

    // A handler of ours must not run in the child.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: this thread sleeps until the child has left our memory, so `child` and `stack` outlive their use.
    let cloned = Errno::result(unsafe { libc::clone(run_child, top.cast(), flags, (&raw mut child).cast()) });
    mask.thread_set_mask()?;
    let pid = Pid::from_raw(cloned?);
    match child.failure {
        Some(failure) => {
            let _ = waitpid(pid, None);
            Err(failure)
        }
        None => Ok(pid),
    }
}

extern "C" fn run_child(child: *mut c_void) -> c_int {
    // SAFETY: `start` passed its `Child`, and does not touch it meanwhile.
    let child = unsafe { &mut *child.cast::<Child>() };
    child.failure = child.become_program().err();
    1
}

impl Child<'_> {
    /// Returns only if it fails.
    fn become_program(&self) -> io::Result<()> {
        lead_own_session(self.report)?;
        for (number, stream) in (0..).zip(self.streams) {
            // SAFETY: the call takes only numbers, and the child has a table of descriptors of its own.
            Errno::result(unsafe { libc::dup2(stream.as_raw_fd(), number) })?;
        }
        nix::unistd::chdir(self.folder.as_c_str())?;
        self.restriction.iter().try_for_each(Restriction::apply)?;
        drop_signal_handlers();
        SigSet::empty().thread_set_mask()?;
        // SAFETY: both lists end with a null, and their strings live in `start`.
        unsafe { libc::execvpe(self.file.as_ptr(), self.arguments.as_ptr(), self.environment.as_ptr()) };
        Err(io::Error::last_os_error())
    }
}

/// What our own parent ignores stays ignored. Rust ignores SIGPIPE by itself, and programs expect it.
fn drop_signal_handlers() {
    for signal in 1..=LAST_SIGNAL {
        if signal == libc::SIGPIPE || ![libc::SIG_DFL, libc::SIG_IGN].contains(&handler_of(signal)) {
            // SAFETY: the child has a table of handlers of its own.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
    }
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_encoded_bytes())?)
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
}

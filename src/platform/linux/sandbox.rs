//! Landlock for files, and a seccomp filter for the network.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, path_beneath_rules};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::i18n::{Message, message};
use crate::platform::{Limits, PrivateNetwork};

/// Version 1 forbids every move between folders, which no build survives.
const MIN_ABI_VERSION: libc::c_long = 2;
const ASK_FOR_VERSION: libc::c_uint = 1;

/// Why commands can't be sandboxed on this system, or `None` if they can.
pub fn why_no_sandbox() -> Option<Message> {
    // SAFETY: with this flag the call reads no memory and only returns a number.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION) };
    (version < MIN_ABI_VERSION).then_some(message!("it needs Linux 5.19 or later with Landlock switched on"))
}

/// Limits in the form that the kernel takes.
pub struct Restriction {
    ruleset: OwnedFd,
    filter: Option<BpfProgram>,
    private_network: Option<Arc<PrivateNetwork>>,
}

impl Restriction {
    /// Builds the rules before the fork, so that `apply` need not allocate.
    pub fn new(limits: &Limits) -> io::Result<Self> {
        let ruleset = ruleset(limits).map_err(io::Error::other)?.ok_or(io::ErrorKind::Unsupported)?;
        let private_network = limits.private_network.clone();
        let has_no_network = !limits.network && private_network.is_none();
        let filter = has_no_network.then(network_filter).transpose().map_err(io::Error::other)?;
        Ok(Self { ruleset, filter, private_network })
    }

    /// Restricts the caller for good. It makes system calls and nothing else.
    pub fn apply(&self) -> io::Result<()> {
        if let Some(network) = &self.private_network {
            network.enter()?;
        }
        // SAFETY: both calls take only numbers.
        let restricted = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) == 0
                && libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0u32) == 0
        };
        let filtered = || self.filter.as_ref().is_none_or(|filter| seccompiler::apply_filter(filter).is_ok());
        if restricted && filtered() { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

fn ruleset(limits: &Limits) -> Result<Option<OwnedFd>, RulesetError> {
    let writes = AccessFs::from_write(ABI::V3);
    // A device node made in the workspace would open a whole disk.
    let granted = writes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let ruleset = Ruleset::default().handle_access(writes)?.create()?;
    Ok(ruleset.add_rules(path_beneath_rules(&limits.writable, granted))?.into())
}

/// Only Unix sockets can be opened. An io_uring could open others unseen.
fn network_filter() -> Result<BpfProgram, BackendError> {
    let not_local = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    let refused =
        [(libc::SYS_socket, vec![SeccompRule::new(vec![not_local])?]), (libc::SYS_io_uring_setup, Vec::new())];
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(refused.into(), SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()
}

//! A network namespace that holds nothing but a loopback of its own.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// A network with only a loopback, for isolated commands. The namespaces last as long as these files are open.
pub struct PrivateNetwork {
    /// Whoever is not root needs a user namespace to own the network.
    user: Option<File>,
    network: File,
}

impl PrivateNetwork {
    /// Makes the namespaces, and blocks while a helper process runs. `None` where the system forbids it, as many
    /// containers and some distributions do.
    pub fn create() -> Option<Self> {
        let made = Self::by_helper(false).or_else(|_| Self::by_helper(true));
        made.inspect_err(|error| tracing::info!("no private loopback: {error}")).ok()
    }

    /// A process with several threads can't make a user namespace, so a child does, and waits while we open it.
    fn by_helper(needs_user: bool) -> io::Result<Self> {
        // SAFETY: neither call can fail or touches memory.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        let maps = needs_user.then(|| (format!("{user} {user} 1"), format!("{group} {group} 1")));
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "read line"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: between fork and exec, this makes system calls and nothing else.
        unsafe { command.pre_exec(move || leave_host_network(maps.as_ref())) };
        let mut helper = command.spawn()?;
        let open = |name: &str| File::open(format!("/proc/{}/ns/{name}", helper.id()));
        let (user, network) = (needs_user.then(|| open("user")).transpose(), open("net"));
        // Waiting closes its input, which ends it.
        helper.wait()?;
        Ok(Self { user: user?, network: network? })
    }

    /// Moves the caller in. It makes system calls and nothing else.
    pub(super) fn enter(&self) -> io::Result<()> {
        for namespace in self.user.iter().chain([&self.network]) {
            // SAFETY: the call takes only numbers.
            check(unsafe { libc::setns(namespace.as_raw_fd(), 0) })?;
        }
        Ok(())
    }
}

/// `maps` keep the user's and the group's ids the same inside a new user namespace.
fn leave_host_network(maps: Option<&(String, String)>) -> io::Result<()> {
    // SAFETY: the call takes only numbers.
    check(unsafe { libc::unshare(libc::CLONE_NEWNET | maps.map_or(0, |_| libc::CLONE_NEWUSER)) })?;
    if let Some((users, groups)) = maps {
        write_to(c"/proc/self/setgroups", "deny")?;
        write_to(c"/proc/self/uid_map", users)?;
        write_to(c"/proc/self/gid_map", groups)?;
    }
    // SAFETY: the socket is new and ours, and zeros are a valid `ifreq`, which outlives the call that reads it.
    unsafe {
        let socket = OwnedFd::from_raw_fd(check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?);
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

fn write_to(path: &CStr, text: &str) -> io::Result<()> {
    // SAFETY: the path ends in NUL, and the descriptor is new and ours.
    let file = unsafe { OwnedFd::from_raw_fd(check(libc::open(path.as_ptr(), libc::O_WRONLY))?) };
    nix::unistd::write(&file, text.as_bytes())?;
    Ok(())
}

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

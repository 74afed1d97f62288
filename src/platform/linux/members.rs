//! Finding the live processes that a child has started.

use crate::platform::{Member, ProcessId};

/// The live processes in the leader's session, and those elsewhere that have `mark` in their environment.
pub fn members(leader: ProcessId, mark: &str) -> Vec<Member> {
    let our_start = Status::of("self").map_or(0, |ours| ours.started);
    let is_marked = |pid: ProcessId| {
        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|line| line == mark.as_bytes())
    };
    let names =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().flat_map(|entry| entry.file_name().into_string());
    names
        .filter(|name| name.starts_with(|c: char| c.is_ascii_digit()))
        .filter_map(|name| Status::of(&name))
        .filter(|status| status.is_live && status.started >= our_start)
        .filter(|status| status.session == leader || is_marked(status.member.pid))
        .map(|status| status.member)
        .collect()
}

struct Status {
    member: Member,
    session: ProcessId,
    is_live: bool,
    started: u64,
}

impl Status {
    /// The fields are those of proc_pid_stat(5).
    fn of(process: &str) -> Option<Self> {
        let line = std::fs::read(format!("/proc/{process}/stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let (pid, rest) = line.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        let id = |text: &str| text.parse().ok().map(ProcessId);
        Some(Self {
            member: Member { pid: id(pid)?, group: id(fields.get(2)?)?, name: name.into() },
            session: id(fields.get(3)?)?,
            is_live: !["Z", "X"].contains(fields.first()?),
            started: fields.get(19)?.parse().ok()?,
        })
    }
}

//! Children in a Job Object, which Windows ends when we do. `unix/process.rs` says what each function is for.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, OpenProcess, PROCESS_NAME_WIN32, PROCESS_QUERY_LIMITED_INFORMATION,
    QueryFullProcessImageNameW,
};

use super::check;
use super::files::MAX_PATH_LENGTH;
use crate::i18n::message;
use crate::platform::windows_rules::{git_bash, programs};
use crate::platform::{Member, ProcessId, Program, Streams};

pub const DEFAULT_EDITOR: &str = "notepad";
/// Git Bash splits its command line by rules of its own, which drop backslashes. A variable reaches it unchanged, so
/// what runs is what was judged.
const SCRIPT_VARIABLE: &str = "PAICLI_SCRIPT";
/// Without these, many programs can't start or use the network.
const NEEDED_VARIABLES: [&str; 3] = ["SystemRoot", "ComSpec", "PATHEXT"];
/// What a shell reports of a program that was told to end.
const ENDED_CODE: u32 = 143;
const MAX_LISTED_MEMBERS: usize = 1024;

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The standard library keeps the handle of a child's first thread to itself, and `ResumeThread` needs that.
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

impl Program {
    /// Git Bash running `script`. It fails if Git Bash can't be found.
    pub fn bash(script: &str, mut environment: BTreeMap<OsString, OsString>, folder: &Path) -> io::Result<Self> {
        let name = find_bash(&environment)?.into();
        environment.insert(SCRIPT_VARIABLE.into(), script.into());
        let arguments = vec!["-c".into(), format!("eval \"unset {SCRIPT_VARIABLE}; ${SCRIPT_VARIABLE}\"").into()];
        Ok(Self { name, arguments, environment, folder: folder.into(), limits: None })
    }
}

fn value_of<'a>(environment: &'a BTreeMap<OsString, OsString>, name: &str) -> Option<&'a OsStr> {
    environment.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_os_str())
}

fn find_bash(environment: &BTreeMap<OsString, OsString>) -> io::Result<PathBuf> {
    let variable = |name: &str| value_of(environment, name)?.to_str();
    git_bash::find(variable, |path| Path::new(path).is_file()).map(PathBuf::from).map_err(io::Error::other)
}

/// The standard library looks only for `NAME.exe`, and `npx` is `npx.cmd`. It does quote the arguments of a `.cmd`.
fn find_program(program: &Program) -> io::Result<PathBuf> {
    let name = program.name.to_string_lossy();
    if !name.contains(['/', '\\']) && programs::name_of(&name) == "bash" {
        return find_bash(&program.environment);
    }
    which::which_in(&program.name, value_of(&program.environment, "PATH"), &program.folder)
        .map_err(|_| io::Error::new(io::ErrorKind::NotFound, message!("there is no such program")))
}

/// A child and all that it starts, in one Job Object.
pub struct ProcessTree(OwnedHandle);

/// A `JOBOBJECT_BASIC_PROCESS_ID_LIST` with room for more than one id.
#[repr(C)]
struct MemberList {
    assigned: u32,
    listed: u32,
    ids: [usize; MAX_LISTED_MEMBERS],
}

impl ProcessTree {
    /// Starts `program` in a new job. The caller has to wait for the child.
    pub fn start(program: Program, [input, output, errors]: Streams) -> io::Result<(Self, Child)> {
        let tree = Self::create()?;
        let mut command = Command::new(find_program(&program)?);
        let needed = NEEDED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.args(&program.arguments).env_clear().envs(needed).envs(&program.environment);
        command.current_dir(&program.folder).stdin(input).stdout(output).stderr(errors);
        // It gets a hidden console of its own, and runs only once all that it starts is sure to be in the job.
        let mut child = command.creation_flags(CREATE_NO_WINDOW | CREATE_SUSPENDED).spawn()?;
        match tree.adopt(&child) {
            Ok(()) => Ok((tree, child)),
            Err(error) => child.kill().and(Err(error)),
        }
    }

    fn create() -> io::Result<Self> {
        // SAFETY: a job needs neither attributes nor a name.
        let job = owned(unsafe { CreateJobObjectW(null(), null()) })?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let class = JobObjectExtendedLimitInformation;
        let size = size_of_val(&limits) as u32;
        // SAFETY: the handle is open, and the buffer has the type and size that this class of information needs.
        check(unsafe { SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size) })?;
        Ok(Self(job))
    }

    fn adopt(&self, child: &Child) -> io::Result<()> {
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), child.as_raw_handle()) })?;
        // SAFETY: the handle is open.
        match unsafe { NtResumeProcess(child.as_raw_handle()) } {
            0.. => Ok(()),
            status => Err(io::Error::other(format!("NtResumeProcess: {status:#x}"))),
        }
    }

    pub fn seems_alive(&self) -> bool {
        !self.members().is_empty()
    }

    pub fn members(&self) -> Vec<Member> {
        let mut list = MemberList { assigned: 0, listed: 0, ids: [0; MAX_LISTED_MEMBERS] };
        let job = self.0.as_raw_handle();
        let size = size_of_val(&list) as u32;
        // SAFETY: the handle is open, and the buffer has the size given. With more members, it is filled all the same.
        unsafe {
            QueryInformationJobObject(job, JobObjectBasicProcessIdList, (&raw mut list).cast(), size, null_mut())
        };
        let ids = list.ids.iter().take(list.listed as usize).map(|id| ProcessId(*id as u32));
        let members = ids.filter_map(|pid| Some(Member { pid, name: name_of(pid)? }));
        // The hidden console outlives its last program for a moment.
        members.filter(|member| member.name != "conhost").collect()
    }

    /// Kills the tree, since a program without a window or a shared console can't be asked to end.
    pub fn ask_to_end(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), ENDED_CODE) };
    }

    /// Does nothing, since Windows needs no watchdog.
    pub fn release(&self) {}
}

fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: each caller has just opened the handle, and nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// `None` if the process has gone.
fn name_of(pid: ProcessId) -> Option<String> {
    // SAFETY: the call takes no pointer.
    let process = owned(unsafe { OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid.0) }).ok()?;
    let mut path = vec![0; MAX_PATH_LENGTH];
    let mut length = path.len() as u32;
    // SAFETY: the handle is open, and the buffer has the length given.
    check(unsafe {
        QueryFullProcessImageNameW(process.as_raw_handle(), PROCESS_NAME_WIN32, path.as_mut_ptr(), &mut length)
    })
    .ok()?;
    Some(programs::name_of(&String::from_utf16_lossy(path.get(..length as usize)?)))
}

/// The process's exit code, or -1 if it has none.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(-1)
}

/// Git Bash without the user's `BASH_ENV`. `None` if it can't be found.
pub fn bare_bash() -> Option<Command> {
    let mut command = Command::new(find_bash(&variables()).ok()?);
    command.env_remove("BASH_ENV").creation_flags(CREATE_NO_WINDOW);
    Some(command)
}

/// The command that opens `file` in the user's editor. `editor` is text for `cmd`, so it may hold flags.
pub fn editor_command(editor: &str, file: &Path) -> Command {
    let mut command = Command::new("cmd.exe");
    // cmd would find a `notepad.bat` of the project's first.
    command.env("NoDefaultCurrentDirectoryInExePath", "1");
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{editor} \"{}\"\"", file.display()));
    command
}

/// This process's environment. `Path` is renamed, so that a `PATH` in a server's settings replaces it.
pub fn variables() -> BTreeMap<OsString, OsString> {
    let usual = |name: OsString| if name.eq_ignore_ascii_case("PATH") { "PATH".into() } else { name };
    std::env::vars_os().map(|(name, value)| (usual(name), value)).collect()
}

/// Always false on Windows.
pub fn is_root() -> bool {
    false
}

//! The programs that start another program, and where its words begin.

use super::Word;
use super::options::{Argument, listed, parse};
use crate::platform::{SYSTEM, program_name};

const SHELLS: &str = "bash sh dash zsh ksh ash fish";
const INTERPRETERS: &str = "python pypy node nodejs deno bun tsx ts-node ruby perl php lua luajit Rscript osascript \
                            pwsh powershell tclsh awk gawk mawk java jshell eval source .";
const WINDOWS_INTERPRETERS: &str = "cmd start wsl py pythonw rscript cscript wscript mshta rundll32";

/// The lists are separated by spaces.
struct Wrapper {
    /// A name of two words is a subcommand, joined by `:`.
    programs: &'static str,
    /// Options that take a value.
    valued: &'static str,
    /// Operands of its own before the command, such as `timeout`'s seconds.
    operands: usize,
    /// The options with which it adds nothing to what the command does. `None` if it always does.
    harmless: Option<&'static str>,
}

const fn clear(programs: &'static str, valued: &'static str, operands: usize, harmless: &'static str) -> Wrapper {
    Wrapper { programs, valued, operands, harmless: Some(harmless) }
}

const fn acting(programs: &'static str, valued: &'static str, operands: usize) -> Wrapper {
    Wrapper { programs, valued, operands, harmless: None }
}

const WRAPPERS: &[Wrapper] = &[
    clear("env", "-u -C -S --unset --chdir --split-string", 0, ""),
    clear("command builtin nohup", "", 0, ""),
    clear("time", "-o -f --output --format", 0, "-p"),
    clear("nice", "-n --adjustment", 0, "-n"),
    clear("stdbuf", "-i -o -e", 0, "-i -o -e"),
    clear("timeout", "-s -k --signal --kill-after", 1, "-s -k --signal --kill-after --preserve-status --foreground"),
    clear(
        "xargs",
        "-n -P -I -L -d -a -s -E --max-args --max-procs --delimiter --arg-file",
        0,
        "-0 -r -0r -r0 -t -n -P -I -L --null --no-run-if-empty --max-args --max-procs",
    ),
    acting("sudo doas pkexec run0", "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", 0),
    acting("exec", "-a", 0),
    acting("busybox toybox setsid coproc unbuffer caffeinate fakeroot unshare systemd-run ! { then do", "", 0),
    acting("ionice strace ltrace watch parallel", "-c -n -o -e -p -j", 0),
    acting("chroot flock taskset chrt", "-w", 1),
    acting("ssh", "-p -i -o -l -F -J -L -R", 1),
    acting(
        "npx bunx uvx uv:run poetry:run pipenv:run pdm:run npm:exec pnpm:exec yarn:exec bundle:exec",
        "-p --with",
        0,
    ),
];

/// A wrapper's arguments, split into its own and the command that it starts.
pub struct Wrapped<'a> {
    /// The wrapper's own arguments.
    pub own: &'a [Word],
    pub command: &'a [Word],
    /// The wrapper adds nothing to what the command does.
    pub is_clear: bool,
}

/// Whether this bare program name is that of a Unix shell.
pub fn is_shell(program: &str) -> bool {
    listed(SHELLS, program)
}

/// Whether the program is a shell or runs code that it is given. Its name may have a version, as in `python3.12`.
pub fn is_interpreter(program: &str) -> bool {
    let name = &*program_name(program);
    if SYSTEM.is_windows && listed(WINDOWS_INTERPRETERS, name) {
        return true;
    }
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    [name, unversioned].into_iter().any(|name| is_shell(name) || listed(INTERPRETERS, name))
}

/// Whether the program runs a project's own tools, so that `npx tsc …` is as narrow as `tsc …`.
pub fn is_runner(program: &str) -> bool {
    listed("npx bunx uvx uv poetry pipenv pdm npm pnpm yarn bundle", program)
}

/// Splits a wrapper's arguments from its command. `None` if the program is no wrapper.
pub fn wrapped<'a>(program: &str, arguments: &'a [Word]) -> Option<Wrapped<'a>> {
    let with_subcommand = format!("{program}:{}", arguments.first().map_or("", |first| &first.text));
    let (wrapper, arguments) = WRAPPERS.iter().find_map(|wrapper| {
        let skipped = [program, &with_subcommand].iter().position(|name| listed(wrapper.programs, name))?;
        Some((wrapper, arguments.get(skipped..)?))
    })?;
    let mut own_operands = wrapper.operands;
    let mut is_clear = wrapper.harmless.is_some();
    let mut start = arguments.len();
    for (at, argument) in parse(arguments, wrapper.valued) {
        match argument {
            Argument::Option { name, .. } => {
                // In a cluster such as `-pn1`, only the last option has been named.
                let is_alone = arguments[at.saturating_sub(1)..=at].iter().any(|word| word.text.starts_with(&name));
                is_clear &=
                    name == "--" || (is_alone && wrapper.harmless.is_some_and(|harmless| listed(harmless, &name)));
            }
            Argument::Operand("-") => is_clear = false,
            Argument::Operand(_) if own_operands > 0 => own_operands -= 1,
            Argument::Operand(_) => {
                start = at;
                break;
            }
        }
    }
    let (own, command) = arguments.split_at(start);
    Some(Wrapped { own, command, is_clear: is_clear && own.iter().all(|word| word.is_plain()) })
}

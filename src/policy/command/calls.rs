//! One program with its arguments, and the programs that it starts in turn.

use std::path::PathBuf;

use super::findings::Doubt;
use super::options::{any_gives, listed, operands, value_of};
use super::readers::{self, Objection, RuleScope};
use super::walk::{Printed, Walker};
use super::wrappers::{self, Wrapped};
use super::{Certainty, Concern, Word, destructive, git};
use crate::platform::program_name;

/// A program from anywhere else is not the one in the tables, whatever its name.
const TRUSTED_FOLDERS: &str = "/bin /usr/bin";
/// What is in these is the system's, even if the workspace is `/` and so holds them.
const PROGRAM_FOLDERS: &str = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin";

/// The options by which tools such as npm, make and git are told to work in another folder.
const FOLDER_OPTIONS: &str = "-C --prefix --dir --cwd";

impl Walker<'_> {
    /// Judges one program with its arguments. `settings` are the `NAME=value` words before the program.
    pub fn call(&mut self, settings: &[Word], words: &[Word], input: Printed) -> Printed {
        let [first, arguments @ ..] = words else {
            if !settings.is_empty() {
                self.doubt(Doubt::SetsVariable);
            }
            return None;
        };
        self.analysis.invocations.push(words.to_vec());
        self.place(words.to_vec());
        let (folder, written) = first.text.rsplit_once('/').unwrap_or(("/bin", &first.text));
        let program = &*program_name(written);
        if !self.is_projects_own(&first.text) {
            self.mark_destructive(destructive::of_call(program, arguments, &self.around));
        }
        self.note_named_files(program, arguments);
        let is_plain = first.is_plain() || first.text == "[";
        let before = self.analysis.concerns.len();
        let printed = self.nested(|walker| walker.started_by(program, words, input));
        // On Windows, `cat.bat` and `..\cat` are named `cat` too.
        if !is_plain || !listed(TRUSTED_FOLDERS, folder) || program != written {
            self.analysis.concerns.truncate(before);
            self.object(Objection::unknown(&first.text), words);
            self.script_file(Some(first), None);
        }
        self.apply_settings(settings, words, before);
        let is_proven = self.analysis.concerns.len() == before;
        printed.map(|printed| if is_proven { printed } else { printed.at_best(Certainty::Unknown) })
    }

    /// A script such as `./reboot` only shares its name with a destructive program.
    fn is_projects_own(&self, program: &str) -> bool {
        let is_own = |path: &PathBuf| {
            path.starts_with(self.around.guard.root())
                && !path.parent().is_some_and(|folder| listed(PROGRAM_FOLDERS, &folder.to_string_lossy()))
        };
        program.contains('/') && self.around.places(program).iter().all(is_own)
    }

    /// A setting such as `PATH=.` becomes part of the words that a rule must name, in the concerns after `before`.
    fn apply_settings(&mut self, settings: &[Word], words: &[Word], before: usize) {
        let mut names = settings.iter().filter_map(|setting| setting.text.split('=').next());
        let Some(name) = names.find(|name| !readers::is_harmless_variable(name)) else { return };
        if self.analysis.concerns.len() == before {
            let doubt = Doubt::SetsEnvironment(name.into());
            self.object(Objection { doubt, may_write: true, rule_scope: RuleScope::Everything }, words);
        }
        for concern in self.analysis.concerns.iter_mut().skip(before) {
            concern.may_write = true;
            if !concern.words.is_empty() {
                concern.words.splice(..0, settings.iter().cloned());
                concern.spelled += settings.len();
            }
        }
    }

    /// Records an objection to the call `words` as a concern.
    pub fn object(&mut self, objection: Objection, words: &[Word]) {
        let spelled = match objection.rule_scope {
            RuleScope::Program => 1,
            RuleScope::Argument(text) => {
                words.iter().rposition(|word| word.text == text).map_or(words.len(), |at| at + 1)
            }
            RuleScope::Everything => words.len().max(2),
        };
        if objection.may_write {
            let mut named = value_of(words, FOLDER_OPTIONS).map(|name| self.around.places(name)).unwrap_or_default();
            // In `./configure --prefix /usr` or `git commit -C HEAD`, the value is not where the program works.
            named.retain(|place| place.is_dir() && place.starts_with(self.around.guard.workspace.top()));
            let folders = if named.is_empty() { self.around.folders.clone() } else { named };
            self.analysis.rewrites_repository |= git::rewrites_repository(words, &folders, &self.around);
            self.analysis.working_folders.extend(folders);
        }
        // No rule reaches as far as the user's keys.
        let secret = words
            .iter()
            .skip(1)
            .find(|word| !word.text.contains(char::is_whitespace) && self.around.is_secret(&word.text));
        let words = if secret.is_some() { Vec::new() } else { words.to_vec() };
        self.analysis.concerns.push(Concern { doubt: objection.doubt, may_write: objection.may_write, words, spelled });
    }

    fn started_by(&mut self, program: &str, words: &[Word], input: Printed) -> Printed {
        let arguments = &words[1..];
        match program {
            "cd" | "pushd" => self.change_folder(arguments),
            "find" => return self.find(words),
            "command" if arguments.first().is_some_and(|first| first.is_literal() && listed("-v -V", &first.text)) => {
                return arguments.get(1).map(|name| Word::unknown(&name.text));
            }
            "eval" | "trap" | "su" | "script" => {
                self.doubt(Doubt::RunsText(program.into()));
                self.hidden_script(program, arguments);
            }
            "source" | "." => {
                self.object(Objection::unknown(program), words);
                self.script_file(arguments.first(), input);
            }
            _ if wrappers::is_shell(program) => return self.shell(program, words, input),
            _ => match wrappers::wrapped(program, arguments) {
                Some(wrapped) => return self.wrapper(program, words, &wrapped, input),
                None => return self.program(program, words, input),
            },
        }
        None
    }

    /// Judges a program that is not a wrapper by the table of readers, and guesses what it prints.
    pub fn program(&mut self, program: &str, words: &[Word], input: Printed) -> Printed {
        let arguments = &words[1..];
        if let Err(objection) = readers::prove(program, arguments, &self.around) {
            let git_runs_text = program == "git" && any_gives(arguments, "-c -x --exec");
            self.analysis.hides_code |= git_runs_text || wrappers::is_interpreter(program);
            self.object(objection, words);
        }
        let texts = || operands(arguments, "").iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        let is_names = input.as_ref().is_some_and(|input| input.certainty == Certainty::Listed);
        match program {
            "pwd" => Some(self.current_folder()),
            "echo" | "printf" | "which" => {
                Some(Word::unknown(texts().trim_start_matches("%s").trim_start_matches("\\n").replace("\\n", "\n")))
            }
            "cat" if arguments.is_empty() => input,
            _ if readers::prints_names(program, arguments, is_names) => {
                Some(Word::literal("{}").at_best(Certainty::Listed))
            }
            _ => None,
        }
    }

    fn change_folder(&mut self, arguments: &[Word]) {
        let home = self.variables.get("HOME").cloned().unwrap_or_else(|| Word::unknown("/root"));
        let target = operands(arguments, "").first().map_or(home, |target| (*target).clone());
        if !target.is_plain() || target.text.starts_with(['-', '+']) || self.in_loop || arguments.len() > 1 {
            self.doubt(Doubt::UnknownFolder);
        } else if let Some(doubt) = self.around.objection(&target.text) {
            let words = [Word::literal("cd"), target.clone()];
            self.object(Objection::reads(doubt, &target.text), &words);
        }
        let inside = self.around.within(&target.text);
        let before = std::mem::replace(&mut self.around, inside);
        if !self.around.folders.iter().all(|folder| folder.is_dir()) {
            self.fallback_folders.extend(before.folders);
        }
    }

    fn wrapper(&mut self, program: &str, words: &[Word], wrapped: &Wrapped, input: Printed) -> Printed {
        let is_setting = |word: &&Word| listed("env sudo time", program) && word.text.contains('=');
        let (settings, command) = wrapped.command.split_at(wrapped.command.iter().take_while(is_setting).count());
        let is_clear = wrapped.is_clear && settings.iter().all(|setting| setting.is_plain());
        let before = self.analysis.concerns.len();
        let run = |walker: &mut Self| {
            if let Some(folder) = value_of(wrapped.own, "-C --chdir")
                && program == "env"
            {
                walker.around = walker.around.within(folder);
            }
            walker.hidden_script(program, if listed("env flock", program) { &words[1..] } else { command });
            match program {
                "xargs" => walker.xargs(wrapped, input),
                _ => walker.call(settings, command, input),
            }
        };
        // These three run a `cd` in the shell itself.
        let printed =
            if listed("command builtin time", program) { self.conditionally(run) } else { self.in_subshell(run) };
        if program == "env" && command.is_empty() && is_clear {
            self.object(Objection::shows_environment(), words);
        } else if !is_clear {
            // One rule for the whole, which has to name the command inside.
            self.analysis.concerns.truncate(before);
            let tool =
                command.first().filter(|inner| wrappers::is_runner(program) && !wrappers::is_interpreter(&inner.text));
            let rule_scope = tool.map_or(RuleScope::Everything, |tool| RuleScope::Argument(tool.text.clone()));
            self.object(Objection { rule_scope, ..Objection::unknown(program) }, words);
        }
        printed
    }
}

//! One program with its arguments, and the programs that it starts in turn.

use std::path::Path;

use super::options::{any_gives, gives, listed, operands, value_of};
use super::readers::{self, Objection};
use super::walk::{Printed, Walker};
use super::wrappers::{self, Wrapped};
use super::{Certainty, Concern, Word, ruin};
use crate::text::one_line;

/// A program from anywhere else is not the one in the tables, whatever its name.
const SYSTEM_FOLDERS: &str = "/bin /usr/bin";
/// These join their words, and hand them to a shell.
const JOINERS: &str = "eval ssh watch parallel trap";

impl Walker<'_> {
    /// `settings` are the `NAME=value` words before the program.
    pub fn call(&mut self, settings: &[Word], words: &[Word], input: Printed) -> Printed {
        let [first, arguments @ ..] = words else {
            if !settings.is_empty() {
                self.doubt("it sets a variable");
            }
            return None;
        };
        self.analysis.invocations.push(words.to_vec());
        let (folder, program) = first.text.rsplit_once('/').unwrap_or(("/bin", &first.text));
        let is_local = first.text.contains('/')
            && self.around.places(&first.text).iter().all(|path| path.starts_with(self.around.guard.root()));
        if !is_local {
            self.ruinous(ruin::of_call(program, arguments, &self.around));
        }
        let is_plain = first.is_literal() && (!first.is_glob || first.text == "[");
        self.analysis.hides_code |= !is_plain;

        let before = self.analysis.concerns.len();
        let outcome = self.nested(|walker| walker.started_by(program, words, input));
        let odd_setting = settings
            .iter()
            .map(|setting| setting.text.split('=').next().unwrap_or_default())
            .find(|name| !readers::is_harmless_variable(name));
        if !is_plain || !listed(SYSTEM_FOLDERS, folder) {
            self.analysis.concerns.truncate(before);
            self.object(Objection::unknown(&first.text), words);
            if first.text.contains('/') {
                self.analysis.hides_code = true;
                self.analysis.scripts.extend(self.around.places(&first.text));
            }
        }
        if let Some(name) = odd_setting {
            if self.analysis.concerns.len() == before {
                let reason = format!("it sets {}, which can change what a program does", one_line(name, 40));
                self.object(Objection { reason, may_write: true, argument: Some(first.text.clone()) }, words);
            }
            for concern in self.analysis.concerns.iter_mut().skip(before).filter(|concern| !concern.words.is_empty()) {
                concern.words.splice(..0, settings.iter().cloned());
                concern.spelled += settings.len();
                concern.may_write = true;
            }
        }
        let is_proven = self.analysis.concerns.len() == before;
        outcome.map(|printed| if is_proven { printed } else { printed.at_best(Certainty::Unknown) })
    }

    fn object(&mut self, objection: Objection, words: &[Word]) {
        let blamed =
            |argument: String| words.iter().position(|word| word.text == argument).map_or(words.len(), |at| at + 1);
        let spelled = objection.argument.map_or(1, |argument| blamed(argument).max(2));
        // No rule reaches as far as the user's keys.
        let secret = words
            .iter()
            .skip(1)
            .find(|word| !word.text.contains(char::is_whitespace) && self.around.is_secret(&word.text));
        let words = if secret.is_some() { Vec::new() } else { words.to_vec() };
        self.analysis.concerns.push(Concern {
            reason: objection.reason,
            may_write: objection.may_write,
            words,
            spelled,
        });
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
                self.object(Objection::acts(program, arguments.first().map_or("", |first| &first.text)), &[]);
                self.hidden_script(program, arguments);
            }
            "source" | "." => {
                self.object(Objection::unknown(program), words);
                self.script_file(arguments.first(), input);
            }
            _ if wrappers::is_shell(program) => return self.shell(program, words, input),
            _ => match wrappers::unwrap(program, arguments) {
                Some(wrapped) => return self.wrapper(program, words, &wrapped, input),
                None => return self.program(program, words, input),
            },
        }
        None
    }

    fn program(&mut self, program: &str, words: &[Word], input: Printed) -> Printed {
        let arguments = &words[1..];
        if let Err(objection) = readers::prove(program, arguments, &self.around) {
            self.analysis.hides_code |=
                wrappers::is_interpreter(program) || listed("git sed", program) && any_gives(arguments, "-c -x --exec");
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
            self.doubt("it changes to a folder that is known only when it runs");
        } else if let Some(reason) = self.around.objection(&target.text) {
            let words = [Word::literal("cd"), target.clone()];
            self.object(Objection { reason, may_write: false, argument: Some(target.text.clone()) }, &words);
        }
        let inside = self.around.within(&target.text);
        let before = std::mem::replace(&mut self.around, inside);
        if !self.around.folders.iter().all(|folder| folder.is_dir()) {
            self.stranded.extend(before.folders);
        }
    }

    fn wrapper(&mut self, program: &str, words: &[Word], wrapped: &Wrapped, input: Printed) -> Printed {
        let is_setting = |word: &&Word| listed("env sudo time", program) && word.text.contains('=');
        let (settings, command) = wrapped.command.split_at(wrapped.command.iter().take_while(is_setting).count());
        let is_clear = wrapped.is_clear && settings.iter().all(|setting| setting.is_plain());
        let before = self.analysis.concerns.len();
        let run = |walker: &mut Self| {
            if let Some(folder) = value_of(wrapped.own, "-C --chdir").filter(|_| program == "env") {
                walker.around = walker.around.within(folder);
            }
            walker.hidden_script(program, if listed("env flock", program) { &words[1..] } else { command });
            match program {
                "xargs" => walker.call(&[], &with_input(wrapped, input), None).and(None),
                _ => walker.call(settings, command, input),
            }
        };
        let printed =
            if listed("command builtin time", program) {
                // Only these can change the shell's own folder, and they may not.
                let outer = self.around.folders.clone();
                let printed = run(self);
                self.stranded.extend(outer.iter().cloned());
                self.around.folders.extend(outer.into_iter().filter(|_| {
                    self.analysis.invocations.last().is_some_and(|last| listed("cd pushd", &last[0].text))
                }));
                printed
            } else {
                self.in_subshell(run)
            };
        if program == "env" && command.is_empty() && is_clear {
            let reason = "the environment may hold secrets".into();
            self.object(Objection { reason, may_write: false, argument: Some(String::new()) }, words);
        } else if !is_clear {
            // One rule for the whole, which has to name the command inside.
            self.analysis.concerns.truncate(before);
            let argument = Some(command.first().map(|inner| inner.text.clone()).unwrap_or_default());
            let runs_code = command.first().is_some_and(|inner| wrappers::is_interpreter(&inner.text));
            let is_tool = command.is_empty() || runs_code || !wrappers::is_runner(program);
            let argument = if is_tool { Some(String::new()) } else { argument };
            self.object(Objection { argument, ..Objection::unknown(program) }, words);
        }
        printed
    }

    /// Looks into the code that `eval`, `su -c` and the like are given as text.
    fn hidden_script(&mut self, program: &str, arguments: &[Word]) {
        let joined = || arguments.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        let script = match program {
            _ if listed(JOINERS, program) => Some(joined()),
            "su" | "script" | "flock" => value_of(arguments, "-c --command").map(String::from),
            "env" if arguments.first().is_some_and(|first| first.text.starts_with('-')) => {
                value_of(arguments, "-S --split-string").map(String::from)
            }
            _ => None,
        };
        if let Some(script) = script {
            self.analysis.hides_code = true;
            self.script(&script);
        }
    }

    fn shell(&mut self, program: &str, words: &[Word], input: Printed) -> Printed {
        let arguments = &words[1..];
        let given = operands(arguments, "-o -O --rcfile");
        let has_script =
            arguments.iter().take_while(|word| given.first().is_none_or(|first| !std::ptr::eq(*word, *first)));
        let has_script = has_script.filter(|word| !word.text.starts_with("--")).any(|word| gives(&word.text, "-c", ""));
        let (true, [script, parameters @ ..]) = (has_script, given.as_slice()) else {
            return self.program(program, words, None).or_else(|| self.script_file(given.first().copied(), input));
        };
        // Other shells have other syntax, and other options make bash read more files.
        let is_plain = matches!(arguments, [option, second, ..] if listed("-c -lc -ec", &option.text) && option.is_literal() && std::ptr::eq(second, *script));
        let has_bash_syntax =
            program == "sh" && ["&>", "$'", "[[", "{"].iter().any(|syntax| script.text.contains(syntax));
        if !is_plain || !listed("bash sh", program) || !script.is_plain() || has_bash_syntax {
            self.analysis.hides_code = true;
            self.doubt(format!("what {program} is given to run can't be read with certainty"));
        }
        // Only exported variables reach the child.
        let mut inner: std::collections::HashMap<_, _> = self
            .variables
            .iter()
            .map(|(name, value)| {
                (name.clone(), if name == "HOME" { value.clone() } else { value.clone().at_best(Certainty::Unknown) })
            })
            .collect();
        inner.extend(parameters.iter().enumerate().map(|(at, word)| {
            (
                at.to_string(),
                (*word).clone().at_best(if word.is_glob { Certainty::Unknown } else { Certainty::Literal }),
            )
        }));
        inner.extend(parameters.get(1).map(|first| ("@".to_string(), Word::unknown(&first.text))));
        let outer = std::mem::replace(&mut self.variables, inner);
        let printed = self.in_subshell(|walker| walker.script(&script.text));
        self.variables = outer;
        printed
    }

    /// A shell that reads its commands from a file, or else from its input.
    fn script_file(&mut self, file: Option<&Word>, input: Printed) -> Printed {
        self.analysis.hides_code = true;
        match (file.filter(|file| file.text != "-" && file.text != "/dev/stdin"), input) {
            (Some(file), _) => self.analysis.scripts.extend(self.around.places(&file.text)),
            (None, Some(input)) => drop(self.in_subshell(|walker| walker.script(&input.text))),
            (None, None) => {}
        }
        None
    }

    fn find(&mut self, words: &[Word]) -> Printed {
        let (mut own, mut actions, mut rest) = (Vec::new(), Vec::new(), words[1..].iter());
        while let Some(word) = rest.next() {
            if !listed("-exec -execdir", &word.text) || !word.is_literal() {
                own.push(word.clone());
                continue;
            }
            let mut command: Vec<Word> = Vec::new();
            let ends = |word: &Word, command: &[Word]| {
                word.text == ";" || (word.text == "+" && command.last().is_some_and(|last| last.text == "{}"))
            };
            while let Some(word) = rest.next().filter(|word| !ends(word, &command)) {
                command.push(word.clone());
            }
            actions.push(command);
        }
        // An -exec that is really a value, as in `-name -exec`, would hide what follows it.
        let hidden = actions.iter().flatten().filter(|word| {
            !word.is_plain()
                || ["-delete", "-fprint", "-fls", "-exec", "-ok"].iter().any(|action| word.text.starts_with(action))
        });
        let all: Vec<_> = own.iter().chain(hidden).cloned().collect();
        if let Err(objection) = readers::prove("find", &all, &self.around) {
            self.object(objection, words);
        }
        let everything = ruin::all_that_find_reaches(&own, &self.around);
        let found =
            Word { is_glob: everything.is_some(), ..Word::literal(everything.unwrap_or_else(|| "./{}".into())) };
        let prints_names = actions.is_empty() && readers::prints_names("find", &own, false);
        for command in actions {
            let command: Vec<_> =
                command.into_iter().map(|word| filled(word, "{}", &found.clone().at_best(Certainty::Found))).collect();
            self.in_subshell(|walker| walker.call(&[], &command, None));
        }
        prints_names.then(|| found.at_best(Certainty::Listed))
    }
}

/// The command that `xargs` runs, with what it reads put in.
fn with_input(wrapped: &Wrapped, input: Printed) -> Vec<Word> {
    let input = input.unwrap_or_else(|| Word::unknown("its input"));
    let input = if input.certainty == Certainty::Listed { input } else { input.at_best(Certainty::Unknown) };
    let command = if wrapped.command.is_empty() { vec![Word::literal("echo")] } else { wrapped.command.to_vec() };
    let pieces = input.text.split_whitespace().take(100).map(|piece| Word { text: piece.into(), ..input.clone() });
    match value_of(wrapped.own, "-I") {
        Some(placeholder) => command.into_iter().map(|word| filled(word, placeholder, &input)).collect(),
        None => command
            .into_iter()
            .chain(pieces)
            .chain([Word { text: "{}".into(), is_glob: false, ..input.clone() }])
            .collect(),
    }
}

fn filled(word: Word, placeholder: &str, value: &Word) -> Word {
    match word.text.matches(placeholder).count() {
        0 => word,
        _ if word.text == placeholder => value.clone().at_best(word.certainty),
        _ if Path::new(&value.text).is_absolute() => Word::unknown(word.text.replacen(placeholder, &value.text, 1)),
        _ => word.at_best(Certainty::Unknown),
    }
}

//! Commands that are given to a shell as text.

use std::collections::HashMap;

use super::findings::Doubt;
use super::options::{Argument, gives, listed, parse, value_of};
use super::walk::{Printed, Walker};
use super::{Certainty, Word};

/// These join their words, and hand them to a shell.
const JOINERS: &str = "eval ssh watch parallel trap";
/// What `sh` may read in another way than bash does.
const BASH_ONLY: &[&str] = &["&>", "$'", "[[", "{"];

impl Walker<'_> {
    /// Judges a call of a shell, and the script that it is given.
    pub fn shell(&mut self, program: &str, words: &[Word], input: Printed) -> Printed {
        let arguments = &words[1..];
        let mut parsed = parse(arguments, "-o -O --rcfile").into_iter();
        let first_operand = parsed.find_map(|(at, argument)| matches!(argument, Argument::Operand(_)).then_some(at));
        let (options, operands) = arguments.split_at(first_operand.unwrap_or(arguments.len()));
        let has_script = options.iter().any(|option| gives(&option.text, "-c", ""));
        let script = if has_script { operands.split_first() } else { None };
        let Some((script, parameters)) = script else {
            self.program(program, words, None);
            self.script_file(operands.first(), input);
            return None;
        };
        // Other options make bash read more files, and other shells have other syntax.
        let has_plain_options = matches!(options, [option] if option.is_plain() && listed("-c -lc -ec", &option.text));
        let reads_like_bash =
            program == "bash" || (program == "sh" && !BASH_ONLY.iter().any(|syntax| script.text.contains(syntax)));
        if !(has_plain_options && reads_like_bash && script.is_plain()) {
            self.analysis.hides_code = true;
            self.doubt(Doubt::UnreadableScript(program.into()));
        }
        let inner = self.variables_of_child(parameters);
        let outer = std::mem::replace(&mut self.variables, inner);
        let printed = self.in_subshell(|walker| walker.script(&script.text));
        self.variables = outer;
        printed
    }

    /// Only exported variables reach the child, and which those are is not known.
    fn variables_of_child(&self, parameters: &[Word]) -> HashMap<String, Word> {
        let mut variables = self.variables.clone();
        for (_, value) in variables.iter_mut().filter(|(name, _)| *name != "HOME") {
            value.certainty = Certainty::Unknown;
        }
        // A wildcard's matches shift the parameters after it.
        let certainty =
            if parameters.iter().any(|word| word.is_glob) { Certainty::Unknown } else { Certainty::Literal };
        variables
            .extend(parameters.iter().enumerate().map(|(at, word)| (at.to_string(), word.clone().at_best(certainty))));
        variables.extend(parameters.get(1).map(|first| ("@".into(), Word::unknown(&first.text))));
        variables
    }

    /// Notes that a shell reads its commands from `file`, or else judges its input as a script.
    pub fn script_file(&mut self, file: Option<&Word>, input: Printed) {
        self.analysis.hides_code = true;
        match (file.filter(|file| file.text != "-" && file.text != "/dev/stdin"), input) {
            (Some(file), _) => self.analysis.scripts.extend(self.around.places(&file.text)),
            (None, Some(input)) => drop(self.in_subshell(|walker| walker.script(&input.text))),
            (None, None) => {}
        }
    }

    /// Looks into the code that `eval`, `su -c` and the like are given.
    pub fn hidden_script(&mut self, program: &str, arguments: &[Word]) {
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
}

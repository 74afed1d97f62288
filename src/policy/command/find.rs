//! `find` and `xargs`, which run a command on names that are known only then.

use super::options::{Argument, listed, parse};
use super::readers::{self, Objection, Proof};
use super::surroundings::Surroundings;
use super::walk::{Printed, Walker};
use super::wrappers::Wrapped;
use super::{Certainty, Word, destructive};

const ACTIONS: &str = "-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls -files0-from";
/// Their values may look like paths, but are never opened.
const PATTERNS: &str = "-path -ipath -wholename -regex -iregex -perm -printf -lname";
const MAX_GUESSED_WORDS: usize = 100;

impl Walker<'_> {
    /// Judges a call of `find`, and the command of each `-exec`.
    pub fn find(&mut self, words: &[Word]) -> Printed {
        let (own, commands) = split_off_commands(&words[1..]);
        // An `-exec` that is really a value, as in `-name -exec`, would hide the actions after it.
        let hidden = commands.iter().flatten().filter(|word| !word.is_plain() || listed(ACTIONS, &word.text));
        if let Err(objection) = prove(&own.iter().chain(hidden).cloned().collect::<Vec<_>>(), &self.around) {
            self.object(objection, words);
        }
        let found = match destructive::all_that_find_reaches(&own, &self.around) {
            Some(everything) => Word { text: everything, certainty: Certainty::Found, is_glob: true },
            None => Word::literal("./{}").at_best(Certainty::Found),
        };
        let prints_names = commands.is_empty() && readers::prints_names("find", &own, false);
        for command in commands {
            let command: Vec<_> = command.into_iter().map(|word| filled(word, "{}", &found)).collect();
            self.in_subshell(|walker| walker.call(&[], &command, None));
        }
        prints_names.then(|| found.at_best(Certainty::Listed))
    }

    /// Judges the command that `xargs` would build from `input`.
    pub fn xargs(&mut self, wrapped: &Wrapped, input: Printed) -> Printed {
        let input = input.unwrap_or_else(|| Word::unknown("its input"));
        let input = if input.certainty == Certainty::Listed { input } else { input.at_best(Certainty::Unknown) };
        let mut command =
            if wrapped.command.is_empty() { vec![Word::literal("echo")] } else { wrapped.command.to_vec() };
        for (_, argument) in parse(wrapped.own, "-I") {
            if let Argument::Option { value: Some(placeholder), .. } = argument {
                command = command.into_iter().map(|word| filled(word, placeholder, &input)).collect();
            }
        }
        // A later option can cancel `-I`, and then the input is appended after all.
        let guesses = input.text.split_whitespace().take(MAX_GUESSED_WORDS);
        command.extend(guesses.map(|guess| Word { text: guess.into(), ..input.clone() }));
        command.push(Word::literal("{}").at_best(input.certainty));
        self.call(&[], &command, None);
        None
    }
}

/// The arguments of `find` itself, and the command of each `-exec`.
fn split_off_commands(arguments: &[Word]) -> (Vec<Word>, Vec<Vec<Word>>) {
    let ends = |word: &Word, command: &[Word]| {
        word.text == ";" || (word.text == "+" && command.last().is_some_and(|last| last.text == "{}"))
    };
    let mut own = Vec::new();
    let mut commands = Vec::new();
    let mut rest = arguments.iter();
    while let Some(word) = rest.next() {
        if !word.is_literal() || !listed("-exec -execdir", &word.text) {
            own.push(word.clone());
            continue;
        }
        let mut command = Vec::new();
        while let Some(word) = rest.next().filter(|word| !word.is_literal() || !ends(word, &command)) {
            command.push(word.clone());
        }
        commands.push(command);
    }
    (own, commands)
}

fn prove(arguments: &[Word], around: &Surroundings) -> Proof {
    if let Some(word) = arguments.iter().find(|word| !word.is_literal()) {
        return Err(Objection::unseen(word, true));
    }
    let arguments = readers::expanded(arguments, around)?;
    if let Some(action) = arguments.iter().find(|word| listed(ACTIONS, &word.text)) {
        return Err(Objection::acts("find", &action.text));
    }
    for (at, word) in arguments.iter().enumerate() {
        let is_pattern = at.checked_sub(1).is_some_and(|before| listed(PATTERNS, &arguments[before].text));
        if let Some(why) = around.objection(&word.text)
            && (!is_pattern || around.is_secret(&word.text))
        {
            return Err(Objection::reads(why, &word.text));
        }
    }
    Ok(())
}

fn filled(word: Word, placeholder: &str, value: &Word) -> Word {
    if word.text == placeholder {
        return value.clone().at_best(word.certainty);
    }
    if word.text.contains(placeholder) { Word::unknown(word.text.replacen(placeholder, &value.text, 1)) } else { word }
}

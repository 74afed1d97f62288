//! Reading a program's arguments the way `getopt` does.

use super::Word;

/// Whether the space-separated `list` has `name`.
pub fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name && !name.is_empty())
}

/// Whether `argument` may give one of `options`: alone, in a cluster such as `-ro`, or abbreviated.
/// The rest of a cluster after one of the `valued` options is a value.
pub fn gives(argument: &str, options: &str, valued: &str) -> bool {
    if argument.starts_with("--") {
        let name = argument.split('=').next().unwrap_or_default();
        return name.len() > 2 && options.split(' ').any(|option| option.starts_with(name));
    }
    for letter in argument.strip_prefix('-').unwrap_or_default().chars() {
        let option = format!("-{letter}");
        if listed(options, &option) || listed(valued, &option) {
            return listed(options, &option);
        }
    }
    false
}

/// Whether any of the arguments may give one of the space-separated `options`.
pub fn any_gives(arguments: &[Word], options: &str) -> bool {
    arguments.iter().any(|argument| gives(&argument.text, options, ""))
}

/// An option with its value, or an operand.
pub enum Argument<'a> {
    /// Its name is the last option of a cluster that takes a value, or else the whole word.
    Option {
        name: String,
        value: Option<&'a str>,
    },
    Operand(&'a str),
}

/// Each argument with the index of its last word. The `valued` options take a value.
pub fn parse<'a>(words: &'a [Word], valued: &str) -> Vec<(usize, Argument<'a>)> {
    let mut arguments = Vec::new();
    let mut options_ended = false;
    let mut rest = words.iter().map(|word| word.text.as_str()).enumerate();
    while let Some((at, text)) = rest.next() {
        if options_ended || !text.starts_with('-') || text == "-" {
            arguments.push((at, Argument::Operand(text)));
            continue;
        }
        options_ended = text == "--";
        let (name, value) = split_option(text, valued);
        let separate = (value.is_none() && listed(valued, &name)).then(|| rest.next()).flatten();
        let (at, value) = separate.map_or((at, value), |(at, value)| (at, Some(value)));
        arguments.push((at, Argument::Option { name, value }));
    }
    arguments
}

fn split_option<'a>(text: &'a str, valued: &str) -> (String, Option<&'a str>) {
    if text.starts_with("--") {
        return text.split_once('=').map_or((text.into(), None), |(name, value)| (name.into(), Some(value)));
    }
    let mut letters = text.char_indices().skip(1).take_while(|(_, letter)| letter.is_ascii_alphanumeric());
    match letters.find(|(_, letter)| listed(valued, &format!("-{letter}"))) {
        Some((at, letter)) => {
            let attached = text.split_at(at + letter.len_utf8()).1;
            (format!("-{letter}"), Some(attached).filter(|value| !value.is_empty()))
        }
        None => (text.into(), None),
    }
}

/// The words that are neither options nor values of the `valued` options.
pub fn operands<'a>(words: &'a [Word], valued: &str) -> Vec<&'a Word> {
    let is_operand = |(_, argument): &(usize, Argument)| matches!(argument, Argument::Operand(_));
    parse(words, valued).into_iter().filter(is_operand).map(|(at, _)| &words[at]).collect()
}

/// The value of the first of `options` that is given.
pub fn value_of<'a>(words: &'a [Word], options: &str) -> Option<&'a str> {
    parse(words, options).into_iter().find_map(|(_, argument)| match argument {
        Argument::Option { name, value } if listed(options, &name) => value,
        _ => None,
    })
}

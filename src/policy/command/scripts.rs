//! The small languages of `sed`, `awk`, `jq` and `printf`, which can do more than print.

use std::iter::Peekable;
use std::str::Chars;

/// Whether an awk program is sure to do nothing but print. Output can be redirected or piped only after a `print`.
pub fn awk_only_prints(program: &str) -> bool {
    let after_print = program.split_once("print").map_or("", |(_, after)| after);
    !["system", "getline", "ENVIRON", "ARGV", "SYMTAB", "@", "\\\n"].iter().any(|word| program.contains(word))
        && !after_print.replace("||", "").contains(['>', '|'])
}

/// Whether a jq filter neither shows the environment nor loads a module.
pub fn jq_only_filters(filter: &str) -> bool {
    let mut words = filter.split(|c: char| !c.is_alphanumeric() && c != '.');
    !words.any(|word| ["env", "ENV", "import", "include"].contains(&word.split('.').next().unwrap_or_default()))
}

/// Whether `printf` does nothing but print with this first argument. `-v` and `%n` assign to a variable.
pub fn printf_only_prints(format: &str) -> bool {
    let is_modifier = |c: char| !c.is_ascii_alphabetic() || "hjlLtz".contains(c);
    let format = format.replace("\\n", "N");
    !format.starts_with("-v")
        && format.split('%').skip(1).all(|rest| !rest.trim_start_matches(is_modifier).starts_with('n'))
}

/// Whether a sed script has only addresses and the commands that print, skip and substitute.
pub fn sed_only_prints(script: &str) -> bool {
    let mut chars = script.chars().peekable();
    while let Some(c) = chars.next() {
        let is_sound = match c {
            '/' => skip_pattern(&mut chars, '/', true).is_some(),
            's' | 'y' => skip_substitution(&mut chars, c == 's').is_some(),
            _ => c.is_ascii_digit() || " \t\n;,$!~+{}=pPdDqQnNhHgGxlI".contains(c),
        };
        if !is_sound {
            return false;
        }
    }
    true
}

/// The flags that follow are read as commands, which refuses `w` and `e`.
fn skip_substitution(chars: &mut Peekable<Chars>, is_regex: bool) -> Option<()> {
    let delimiter = chars.next().filter(|c| "/|#,:@!_%~;".contains(*c))?;
    skip_pattern(chars, delimiter, is_regex)?;
    skip_pattern(chars, delimiter, false)?;
    while chars.next_if(|flag| "gpiImM".contains(*flag)).is_some() {}
    Some(())
}

/// Versions of sed disagree on a delimiter inside `[…]`, so that is not accepted.
fn skip_pattern(chars: &mut Peekable<Chars>, delimiter: char, is_regex: bool) -> Option<()> {
    loop {
        match chars.next()? {
            c if c == delimiter => return Some(()),
            '\n' => return None,
            '\\' => drop(chars.next()),
            '[' if is_regex => skip_set(chars, delimiter)?,
            _ => {}
        }
    }
}

fn skip_set(chars: &mut Peekable<Chars>, delimiter: char) -> Option<()> {
    chars.next_if_eq(&'^');
    chars.next_if_eq(&']');
    loop {
        match chars.next().filter(|c| *c != delimiter)? {
            ']' => return Some(()),
            '[' if chars.next_if_eq(&':').is_some() && delimiter != ':' => {
                while chars.next_if(char::is_ascii_lowercase).is_some() {}
                chars.next_if_eq(&':').and(chars.next_if_eq(&']'))?;
            }
            '[' if chars.peek().is_some_and(|next| ".=:".contains(*next)) || delimiter == ':' => return None,
            _ => {}
        }
    }
}

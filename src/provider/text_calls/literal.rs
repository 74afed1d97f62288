//! Reading JSON as models write it, which is often a Python literal.

use std::iter::Peekable;
use std::str::CharIndices;

use serde_json::Value;

/// The object or list at the start of `text`, and the text after it.
pub fn leading_value(text: &str) -> Option<(Value, &str)> {
    let text = text.trim_start();
    if !text.starts_with(['{', '[']) {
        return None;
    }
    let mut json = String::new();
    let mut depth = 0_usize;
    let mut chars = text.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        match c {
            '"' | '\'' => push_string(&mut json, c, &mut chars)?,
            '{' | '[' => {
                depth += 1;
                json.push(c);
            }
            '}' | ']' => {
                // Python allows a comma after the last item.
                json.truncate(json.trim_end().trim_end_matches(',').len());
                json.push(c);
                depth -= 1;
                if depth == 0 {
                    return Some((serde_json::from_str(&json).ok()?, text.split_at(at + 1).1));
                }
            }
            'N' if text.split_at(at).1.starts_with("None") => {
                chars.nth(2);
                json.push_str("null");
            }
            // This turns `True` and `False` into JSON's words.
            _ => json.push(c.to_ascii_lowercase()),
        }
    }
    None
}

/// Copies a string, whose opening `quote` has been read, as a JSON string.
fn push_string(json: &mut String, quote: char, chars: &mut Peekable<CharIndices>) -> Option<()> {
    json.push('"');
    loop {
        match chars.next()?.1 {
            c if c == quote => break,
            '\\' => match chars.next()?.1 {
                '\'' => json.push('\''),
                'x' => json.push_str("\\u00"),
                // These are escapes of Python's that JSON lacks. Guessing could change a file's text.
                'a' | 'v' | 'N' | 'U' | '0'..='7' | '\n' => return None,
                '/' if quote == '\'' => json.push_str("\\\\/"),
                c @ ('"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' | 'u') => json.extend(['\\', c]),
                // As in Python, an unknown escape such as the `\d` of a regex keeps its backslash.
                c => json.extend(['\\', '\\', c]),
            },
            '"' => json.push_str("\\\""),
            c if c < ' ' => json.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => json.push(c),
        }
    }
    json.push('"');
    Some(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn python_literals_and_json_give_the_same_values() {
        let python = r#" {'a': 'it\'s "x"\n\d', "b": [True, None, 1.5E3,], 'c': '}\x41好',} rest"#;
        let expected = json!({"a": "it's \"x\"\n\\d", "b": [true, null, 1500.0], "c": "}A好"});
        assert_eq!(leading_value(python), Some((expected.clone(), " rest")));
        assert_eq!(leading_value(&expected.to_string()), Some((expected, "")));
    }

    #[test]
    fn what_is_cut_off_or_too_deep_is_no_value() {
        for text in ["{'a': 'b", "{'a': [1}", "{a: 1}", "x", &("[".repeat(100_000) + &"]".repeat(100_000))] {
            assert_eq!(leading_value(text), None);
        }
    }
}

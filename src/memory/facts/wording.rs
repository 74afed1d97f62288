//! Whether two facts say the same, or the same but for a number or a negation.

use unicode_normalization::UnicodeNormalization;

use crate::text::is_han;

/// Symbols that change what a fact says.
const MEANINGFUL: &str = "#@%/+$¥€£<>=*&~^|\\_[]{}";
/// What joins the parts of a name, a path or a format.
const NAME_MARKS: &str = "_-./:";
const FILLER_WORDS: [&str; 6] = ["a", "an", "the", "is", "are", "please"];
const PARTICLES: &str = "的地得了着是吗呢吧啊呀嘛哦";
const LONG_FORMS: [(&str, &str); 6] =
    [("使用", "用"), ("采用", "用"), ("’", "'"), ("can't", "can not"), ("cannot", "can not"), ("n't", " not")];
const NEGATING_WORDS: [&str; 4] = ["not", "no", "never", "without"];
const NEGATING_HAN: &str = "不没别勿未无非禁";
/// What comes and goes with a negation: "uses" and "does not use", "用" and "不要用".
const HELPERS: [&str; 13] = ["do", "does", "did", "longer", "always", "要", "有", "再", "止", "能", "可", "以", "会"];
const HAN_DIGITS: &str = "零一二两三四五六七八九十百千万";

/// The text of a fact in a normal form, for finding duplicates and revisions.
#[derive(Debug)]
pub struct Wording {
    /// Equal for duplicates.
    key: String,
    /// The runs of ASCII that may be names, in their own case.
    names: Vec<String>,
    /// The same without numbers and negations.
    pub skeleton: String,
    numbers: Vec<String>,
    negations: usize,
}

impl Wording {
    /// Normalises a fact's text: it drops filler words, case and punctuation, and notes numbers and negations.
    pub fn of(content: &str) -> Self {
        // A full-width colon is prose, and would pass for the one in `host:port` once it is narrow.
        let narrow: String =
            if content.is_ascii() { content.into() } else { content.replace('：', " ").nfkc().collect() };
        let runs = narrow.split(|c: char| !c.is_ascii_alphanumeric() && !NAME_MARKS.contains(c));
        let runs = runs.map(|run| run.trim_end_matches(['.', ':']));
        let names = runs.filter(|run| has_hump(run) || run.contains(|c| NAME_MARKS.contains(c))).map(String::from);
        let mut wording = Self {
            key: String::new(),
            names: names.collect(),
            skeleton: String::new(),
            numbers: Vec::new(),
            negations: 0,
        };
        let mut text = narrow.to_lowercase();
        for (long, short) in LONG_FORMS {
            text = text.replace(long, short);
        }
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let before = text.split_at(text.len() - rest.len()).0;
            let (token, after) =
                rest.split_at(token_length(rest, before.ends_with(|c: char| c.is_ascii_alphanumeric())));
            if is_part_of_name(before, token, after) {
                wording.key.push_str(token);
                wording.skeleton.push_str(token);
            } else {
                wording.add(token);
            }
            rest = after;
        }
        wording
    }

    /// Whether the two say the same. Case counts only inside a name: `userId` is not `UserId`, nor `MM-dd` `mm-dd`.
    pub fn duplicates(&self, other: &Self) -> bool {
        let differ = |ours: &str, theirs: &str| {
            let is_only_capitalised = ours.get(1..) == theirs.get(1..) && !has_hump(ours);
            ours != theirs && ours.eq_ignore_ascii_case(theirs) && !is_only_capitalised
        };
        let is_respelled =
            |ours: &String| !other.names.contains(ours) && other.names.iter().any(|theirs| differ(ours, theirs));
        self.key == other.key && !self.names.iter().any(is_respelled)
    }

    /// Whether the two differ in one number, or in a negation, and in nothing else.
    pub fn revises(&self, other: &Self) -> bool {
        let changed_numbers = self.numbers.iter().zip(&other.numbers).filter(|(ours, theirs)| ours != theirs).count();
        let differences = changed_numbers + usize::from(self.negations != other.negations);
        self.skeleton == other.skeleton && self.numbers.len() == other.numbers.len() && differences == 1
    }

    fn add(&mut self, token: &str) {
        if token.ends_with(is_digit) {
            // The marks keep "1 2" apart from "12".
            self.key.extend(["⟨", token, "⟩"]);
            self.skeleton.push('0');
            self.numbers.push(token.into());
        } else if NEGATING_WORDS.contains(&token) || NEGATING_HAN.contains(token) {
            self.key.push_str(token);
            self.negations += 1;
        } else if token.ends_with(|c: char| c.is_alphanumeric() || MEANINGFUL.contains(c))
            && !FILLER_WORDS.contains(&token)
            && !PARTICLES.contains(token)
        {
            self.key.push_str(token);
            if !HELPERS.contains(&token) {
                self.skeleton.push_str(token.trim_end_matches('s').trim_end_matches('e'));
            }
        }
    }
}

fn has_hump(name: &str) -> bool {
    name.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
}

/// Whether a token that prose could do without is inside a name, a path or a format, where it is meaning.
fn is_part_of_name(before: &str, token: &str, after: &str) -> bool {
    let goes_on = || {
        let next = after.chars().take(4).find(|c| !".-:".contains(*c));
        next.is_some_and(|c| c.is_ascii_alphanumeric() || "/\\_*%{".contains(c))
    };
    match token {
        "." if before.ends_with([' ', '/']) || before.ends_with(" .") || before.ends_with("/.") => true,
        "." | "-" | ":" => goes_on(),
        _ if FILLER_WORDS.contains(&token) => {
            before.ends_with(['_', '-', '.', '/']) || (after.starts_with(|c| NAME_MARKS.contains(c)) && goes_on())
        }
        _ => false,
    }
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit() || (!c.is_ascii() && HAN_DIGITS.contains(c))
}

/// A token is a number with its sign and dots, a word, `!=`, or any one other character.
fn token_length(text: &str, after_word: bool) -> usize {
    let digit_follows = |at: usize| text.split_at(at + 1).1.starts_with(|c: char| c.is_ascii_digit());
    let is_sign = |at: usize, c: char| at == 0 && c == '-' && !after_word && digit_follows(at);
    let in_number = |at: usize, c: char| is_digit(c) || is_sign(at, c) || (at > 0 && c == '.' && digit_follows(at));
    let run = |belongs: &dyn Fn(usize, char) -> bool| {
        Some(text.char_indices().find(|(at, c)| !belongs(*at, *c)).map_or(text.len(), |(at, _)| at))
            .filter(|end| *end > 0)
    };
    let single = if text.starts_with("!=") { 2 } else { text.chars().next().map_or(0, char::len_utf8) };
    run(&in_number).or_else(|| run(&|_, c| c.is_alphabetic() && !is_han(c))).unwrap_or(single)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relation(a: &str, b: &str) -> &'static str {
        let (a, b) = (Wording::of(a), Wording::of(b));
        if a.duplicates(&b) {
            "same"
        } else if a.revises(&b) {
            "revised"
        } else {
            "other"
        }
    }

    #[test]
    fn only_filler_may_differ_between_duplicates() {
        let cases = [
            ("用户偏好使用 IntelliJ IDEA", "用户偏好用 IntelliJ IDEA", "same"),
            ("项目的端口是７００１。", "项目端口 7001", "same"),
            ("The build uses ＪＵＳＴ.", "build uses just", "same"),
            ("用户偏好使用 IntelliJ IDEA", "用户偏好使用 VS Code", "other"),
            ("A 依赖 B", "B 依赖 A", "other"),
            ("prefers tabs over spaces", "prefers spaces over tabs", "other"),
            ("uses C#", "uses C", "other"),
            ("字段命名用 userId", "字段命名用 user_id", "other"),
            ("字段命名用 userId", "字段命名用 UserId", "other"),
            ("scripts are in ../scripts", "scripts are in ./scripts", "other"),
            ("dates are YYYY-MM-DD", "dates are YYYY.MM.DD", "other"),
            ("times are HH:mm", "times are hh:mm", "other"),
            ("run ls -a", "run ls", "other"),
            ("config is in .env", "config is in env", "other"),
            ("Node.js: use IntelliJ, please!", "node.js use intellij", "same"),
            ("端口：7001", "端口 7001", "same"),
            ("uses C++", "uses C", "other"),
            ("coverage 80%", "coverage 80", "other"),
            ("assert x != y", "assert x = y", "other"),
            ("logs in a/b", "logs in ab", "other"),
            ("service 1 has port 80", "service 2 has port 81", "other"),
            ("port 7001", "port 7002", "revised"),
            ("Python 3.11", "Python 31.1", "revised"),
            ("offset -1", "offset 1", "revised"),
            ("重试三次", "重试五次", "revised"),
            ("项目使用 Docker", "项目不使用 Docker", "revised"),
            ("提交前要跑测试", "提交前不要跑测试", "revised"),
            ("The project uses Docker", "The project doesn't use Docker", "revised"),
        ];
        for (a, b, expected) in cases {
            assert_eq!(relation(a, b), expected, "{a} / {b}");
        }
    }
}

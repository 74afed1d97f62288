//! Finding a line such as `// ... rest unchanged ...` that a model wrote in place of text.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// A placeholder is short. Longer lines are not looked at.
const MAX_LINE_BYTES: usize = 240;
const ELLIPSES: [&str; 3] = ["...", "…", "。。。"];
const COMMENT_STARTS: [&str; 11] = ["#", "//", "/*", "<!--", "--", ";", "%", "(*", "{-", "REM ", "' "];
/// Files that may honestly show an abridged example.
const PROSE: &[&str] = &["md", "mdx", "markdown", "rst", "txt", "adoc"];
/// Files where a bare `...` is valid.
const DOTS_ARE_VALID: &[&str] = &["py", "pyi", "yaml", "yml"];

/// Words that point at the text which is left out.
const SUBJECT: &str = r"(?:keep |leave )?(?:the |all |your )?(?:rest|remainder|existing|remaining|previous|others?|original|everything else)";
/// Words that say that it stays.
const STAYS: &str = r"(?:unchanged|the same|same|same as (?:before|above)|as before|as above|as is|omitted|elided|snip(?:ped)?|not shown|truncated|here|no changes?)(?: for brevity| below| above)?";
const CODE: &str = r"(?:code|file|contents?|implementation|logic|body|class|methods?|functions?|lines|imports|tests|config(?:uration)?)";
const CHINESE: &str = r"(?:其余|其他|其它|剩余|剩下|原有|现有|以下|以上|下面|后续|后面|前面|之前|中间).{0,12}(?:不变|省略|同上|原样|略|不动)|(?:此处|这里|代码|内容)?(?:省略.{0,12}|略|同上|保持不变|不变)|(?:原有|现有|其余|剩余)的?(?:代码|内容|逻辑|实现)";

/// A whole remark that can only mean "text is left out here".
static PHRASE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let whole = [
        format!(r"{SUBJECT}(?: [^ ]+){{0,6}} {STAYS}"),
        format!(r"(?:[^ ]+ )?(?:{CODE} )(?:is |are |remains? |stays? |goes )?{STAYS}"),
        r"unchanged|same as (?:before|above)|no changes?|snip|(?:[^ ]+ ){0,3}omitted(?: for brevity)?".into(),
        format!(r"(?:keep )?(?:the )?(?:rest of (?:the |your )?|existing |remaining ){CODE}"),
        CHINESE.into(),
    ];
    Regex::new(&format!("^(?:{})$", whole.join("|"))).ok()
});

/// The start of a remark that means the same when it comes with an ellipsis.
static LEAD: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(&format!(
        r"^(?:{SUBJECT}(?: [^ ]+){{0,4}}|(?:[0-9]+ )?more {CODE}|(?:其余|其他|其它|剩余|原有|现有).{{0,8}})$"
    ))
    .ok()
});

/// How surely a line stands for left-out text.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// An ellipsis with words that say so.
    Certain,
    /// Such words alone, which an honest comment may have too.
    Words,
    /// An ellipsis alone, or one on each side of any words.
    Dots,
}

/// The first placeholder that `after` has and `before` had not. A new file has no text that one could displace.
pub fn find<'a>(path: &Path, before: &str, after: &'a str) -> Option<&'a str> {
    if before.trim().is_empty() {
        return None;
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    for line in filled_lines(before) {
        *unmatched.entry(line).or_default() += 1;
    }
    let mut added = 0;
    let mut suspects = Vec::new();
    for line in filled_lines(after) {
        match unmatched.get_mut(line) {
            Some(left @ 1..) => *left -= 1,
            _ => match sign_of(line, &extension) {
                Some(sign) => suspects.push((line, sign)),
                None => added += 1,
            },
        }
    }
    let lost = unmatched.values().sum::<usize>().saturating_sub(added);
    let displaces = |sign: Sign| match sign {
        Sign::Certain => lost >= 1 || !PROSE.contains(&&*extension),
        Sign::Words => lost >= 1,
        Sign::Dots => lost >= 3,
    };
    suspects.into_iter().find(|(_, sign)| displaces(*sign)).map(|(line, _)| line)
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn sign_of(line: &str, extension: &str) -> Option<Sign> {
    if line.len() > MAX_LINE_BYTES {
        return None;
    }
    let comment = comment_in(line);
    // Without a comment sign, only brackets or a leading ellipsis set a remark apart. `...rest` is code.
    let is_set_apart = line.starts_with(['[', '(', '（', '【', '…']) || line.starts_with("... ") || line == "...";
    let remark = comment.or(is_set_apart.then_some(line))?;
    let remark = remark.split("*/").next().unwrap_or_default().trim_end_matches("-->");
    let inner = remark.trim_matches(|c: char| !c.is_alphanumeric() && !".…。".contains(c));
    let starts = ELLIPSES.iter().any(|dots| inner.starts_with(dots));
    let ends = ELLIPSES.iter().any(|dots| inner.ends_with(dots));
    let words = inner.trim_matches(|c: char| !c.is_alphanumeric()).replace(['(', ')', ','], "").to_lowercase();
    if comment.is_none() && line.contains(['"', '\'', '=', ','])
        || (words.is_empty() && comment.is_none() && DOTS_ARE_VALID.contains(&extension))
    {
        return None;
    }
    let says = |pattern: &LazyLock<Option<Regex>>| {
        !words.is_empty() && pattern.as_ref().is_some_and(|pattern| pattern.is_match(&words))
    };
    if (starts || ends) && (says(&PHRASE) || says(&LEAD)) {
        Some(Sign::Certain)
    } else if starts && ends {
        Some(Sign::Dots)
    } else {
        says(&PHRASE).then_some(Sign::Words)
    }
}

/// The comment that ends `line`, if its sign is not inside a string.
fn comment_in(line: &str) -> Option<&str> {
    line.char_indices().map(|(at, _)| line.split_at(at)).find_map(|(code, rest)| {
        let is_apart = code.is_empty() || code.ends_with([' ', '\t', '{', '(', ',']);
        let starts_comment = is_apart && COMMENT_STARTS.iter().any(|sign| rest.starts_with(sign));
        let in_string = || ['"', '\'', '`'].iter().any(|quote| code.matches(*quote).count() % 2 == 1);
        (starts_comment && !in_string()).then(|| rest.trim_start_matches("REM "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str = "one\ntwo\nthree\nfour\nfive\n";

    #[test]
    fn a_placeholder_is_found_in_any_language() {
        let lines = [
            "# ... rest of the file unchanged ...",
            "// ... existing code ...",
            "function f() { /* ...same as before... */ }",
            "{/* … other fields … */}",
            "<!-- rest of the page remains the same -->",
            "-- remaining queries omitted for brevity",
            "pass  # implementation unchanged",
            "// (rest of the code)",
            "[Rest of the document stays the same]",
            "... (other sections unchanged) ...",
            "# ……其余代码保持不变……",
            "// 此处省略其他方法",
            "// ... el resto sigue igual ...",
            "// ...",
            "...",
        ];
        for line in lines {
            assert_eq!(find("a.js".as_ref(), BEFORE, &format!("one\n  {line}\n")), Some(line));
        }
    }

    #[test]
    fn honest_look_alikes_pass() {
        let lines = [
            "# Returns the input unchanged",
            "// Other functions",
            "// ...and then wait for the other thread",
            "print(\"# ... rest of the file unchanged ...\")",
            "const { a, ...rest } = props;",
            "...rest,",
            "[...existing, added]",
            "...",
            "# TODO: handle the rest of the cases",
            "# 其他线程会修改这个值",
        ];
        for line in lines {
            assert_eq!(find("a.py".as_ref(), BEFORE, &format!("one\n  {line}\n")), None, "{line}");
        }
        let marker = "# ... rest unchanged ...\n";
        assert_eq!(find("a.py".as_ref(), &format!("{BEFORE}{marker}"), marker), None);
        assert_eq!(find("guide.md".as_ref(), BEFORE, &format!("{BEFORE}{marker}")), None);
        assert_eq!(find("a.py".as_ref(), BEFORE, &format!("{BEFORE}# Other fields are left unchanged\n")), None);
    }
}

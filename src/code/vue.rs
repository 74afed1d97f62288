//! The script of a Vue file, and the component that it defines.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::definitions::{Definition, Kind};
use super::language::Language;
use super::paths::folders_and_name;

/// A comment, or a `<script>` block's attributes and code. An attribute may hold a `>`, as `generic` does.
static BLOCK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let opening = r#"(?:^[ \t]*|</template>[ \t]*)<script(?<attributes>\s(?:[^>"']|"[^"]*"|'[^']*')*)?>"#;
    let skipped = r"<!--(?s:.*?)(?:-->|\z)|<script\s[^<>]*/>";
    Regex::new(&format!(r"(?m)[ \t]*(?:{skipped})|{opening}(?<code>(?s:.*?))(?:</script\s*>|\z)")).ok()
});
static DIALECT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"\s(?:lang|type)\s*=\s*["']?([\w/+-]+)"#).ok());

/// The code of a file's `<script>` blocks, with spaces for all else, so that every line and column stays.
pub struct Script {
    pub language: Language,
    pub code: String,
}

/// Whether the path has the extension `.vue`, in any letter case.
pub fn is_vue(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("vue"))
}

/// Extracts the script of a Vue file. Returns `None` if it has none in JavaScript or TypeScript.
pub fn script(text: &str) -> Option<Script> {
    let mut language = None;
    let mut code = String::new();
    let mut copied_to = 0;
    for block in BLOCK.as_ref()?.captures_iter(text) {
        let Some(inside) = block.name("code") else { continue };
        let attributes = block.name("attributes").map_or("", |attributes| attributes.as_str());
        let dialect = DIALECT.as_ref()?.captures(attributes);
        match dialect.as_ref().map(|dialect| &dialect[1]) {
            Some("ts" | "typescript") => language = Some(Language::TypeScript),
            Some("tsx") => language = Some(Language::Tsx),
            None | Some("js" | "jsx" | "module" | "text/javascript" | "text/babel" | "text/ecmascript-6") => {
                language = language.or(Some(Language::JavaScript));
            }
            Some(_) => continue,
        }
        let before = text.get(copied_to..inside.start())?;
        code.extend(before.chars().map(|c| if c == '\n' { '\n' } else { ' ' }));
        code.push_str(inside.as_str());
        copied_to = inside.end();
    }
    Some(Script { language: language?, code })
}

/// The definition of a Vue file's component. Having no declaration, it is named after its file and spans its script.
pub fn component(path: &str, text: &str) -> Option<Definition> {
    let code = script(text)?.code;
    let first_row = code.lines().position(|line| !line.trim().is_empty())?;
    let mut name = String::new();
    for word in folders_and_name(path).1.split(['-', '_', '.']) {
        let mut chars = word.chars();
        name.extend(chars.next().map(|first| first.to_ascii_uppercase()));
        name.extend(chars);
    }
    Some(Definition {
        kind: Kind::Type,
        name,
        owner: String::new(),
        first_row,
        name_row: first_row,
        last_row: code.trim_end().lines().count() - 1,
        nesting: 0,
        is_test: false,
    })
}

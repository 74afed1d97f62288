//! The lines of a project's `.env` that concern PaiCLI. The rest belong to the project.

use std::collections::BTreeMap;
use std::path::Path;

use super::file::MAX_SETTINGS_FILE_BYTES;
use crate::i18n::tr;
use crate::workspace::read_user_text;

/// Reads the variables of a `.env` file whose names `concerns_us` accepts. Trouble is only a warning, since the file is
/// mostly some other program's.
pub fn read(path: &Path, concerns_us: impl Fn(&str) -> bool, warnings: &mut Vec<String>) -> BTreeMap<String, String> {
    let text = read_user_text(path, MAX_SETTINGS_FILE_BYTES).unwrap_or_else(|error| {
        warnings.push(tr!("%{path} is not used: %{error}.", path = path.display(), error));
        None
    });
    let mut variables = BTreeMap::new();
    for (number, line) in (1..).zip(text.unwrap_or_default().lines()) {
        let Some((left, value)) = line.split_once('=') else { continue };
        let name = match *left.split_whitespace().collect::<Vec<_>>() {
            [name] | ["export" | "set", name] => name,
            _ => continue,
        };
        let Some(name) = [name.to_string(), name.to_uppercase()].into_iter().find(|name| concerns_us(name)) else {
            continue;
        };
        // Each line is parsed alone, so that a stray quote in another can't swallow it.
        match dotenvy::from_read_iter(format!("NAME={}", value.trim()).as_bytes()).next() {
            Some(Ok((_, value))) if value.trim().is_empty() => {}
            Some(Ok((_, value))) => drop(variables.insert(name, value.trim().to_string())),
            _ => warnings.push(tr!(
                "%{path}, line %{number}: %{name} is skipped, as its value can't be read. Put it between a pair of \
                 quotes.",
                path = path.display(),
                number,
                name
            )),
        }
    }
    variables
}

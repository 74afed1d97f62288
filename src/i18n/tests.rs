//! The catalogue against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

fn files_under(folder: &str) -> Vec<PathBuf> {
    let walk = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

fn placeholders(sentence: &str) -> BTreeSet<&str> {
    sentence.split("%{").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).collect()
}

#[test]
fn a_translation_has_the_placeholders_of_its_sentence() {
    for file in files_under("locales") {
        let entries: BTreeMap<String, String> = toml::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
        for (english, chinese) in &entries {
            assert_eq!(placeholders(english), placeholders(chinese), "{english}");
        }
    }
    let _ = Regex::new("");
}

//! The arguments of `sandbox-exec`, which applies a Seatbelt profile.

use std::ffi::OsString;
use std::path::Path;

use crate::platform::Limits;

/// The arguments that make `sandbox-exec` enforce `limits`. Paths go in as parameters, so none can be read as part of
/// the profile. A later rule wins.
pub fn arguments(limits: &Limits) -> Vec<OsString> {
    let mut arguments = Vec::new();
    let mut define = |name: &str, path: &Path| {
        let mut definition = OsString::from(format!("{name}="));
        definition.push(path);
        arguments.extend(["-D".into(), definition]);
        format!("(subpath (param \"{name}\"))")
    };
    let mut profile = String::from("(version 1)(allow default)(deny file-write*)");
    profile += r#"(allow file-write* (regex #"^/dev/(fd/|ttys)[0-9]+$") (literal "/dev/dtracehelper"))"#;
    for (at, folder) in limits.writable.iter().enumerate() {
        profile += &format!("(allow file-write* {})", define(&format!("OPEN{at}"), folder));
    }
    profile += &format!("(deny file-write* {})", define("CLOSED", &limits.closed));
    if !limits.network {
        profile += "(deny network*)";
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_out_of_the_profile_and_the_closed_folder_comes_last() {
        let odd = Path::new("/srv/\"))(allow default");
        let arguments = arguments(&Limits::new(vec![odd.into()], "/srv/data".as_ref(), false));
        assert_eq!(arguments[..4], ["-D", "OPEN0=/srv/\"))(allow default", "-D", "CLOSED=/srv/data"]);
        let profile = arguments[5].to_str().unwrap();
        assert!(profile.ends_with("(deny file-write* (subpath (param \"CLOSED\")))(deny network*)"), "{profile}");
        assert!(!profile.contains("/srv"));
    }
}

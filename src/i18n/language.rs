//! The languages that PaiCLI speaks.

/// The language of all that a person reads. It is chosen once, as the process starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    English,
    Chinese,
}

impl Language {
    /// The language that was last activated. It is English until then.
    pub fn current() -> Self {
        if &*rust_i18n::locale() == "zh" { Self::Chinese } else { Self::English }
    }

    /// Makes this the language of the whole process.
    pub fn activate(self) {
        rust_i18n::set_locale(match self {
            Self::English => "en",
            Self::Chinese => "zh",
        });
    }

    /// Reads a name such as `zh`, `zh-CN` or `en_US.UTF-8`.
    pub fn from_tag(tag: &str) -> Option<Self> {
        match tag.trim().split(['-', '_', '.']).next()?.to_lowercase().as_str() {
            "en" | "english" => Some(Self::English),
            "zh" | "cn" | "chinese" | "中文" => Some(Self::Chinese),
            _ => None,
        }
    }

    /// The language of the system's locale, or else English.
    pub fn of_system() -> Self {
        sys_locale::get_locale().and_then(|locale| Self::from_tag(&locale)).unwrap_or(Self::English)
    }
}

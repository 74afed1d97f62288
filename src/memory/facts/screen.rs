//! What is not fit to be remembered.

use std::sync::LazyLock;

use regex::Regex;

use crate::i18n::{Message, message};

/// A regular expression that is compiled on first use. It is `None` if it does not compile.
pub type Pattern = LazyLock<Option<Regex>>;

static UNCERTAIN: Pattern = LazyLock::new(|| {
    let english = "probably|maybe|perhaps|possibly|might|may be|seems?|apparently|likely|i think|i guess|not sure";
    Regex::new(&format!(
        r"(^|[^尽不])可能|也许|或许|大概|似乎|好像|估计|猜测|推测|应该是|不确定|(?i-u:\b({english})\b)"
    ))
    .ok()
});
static TEMPORARY: Pattern = LazyLock::new(|| {
    let chinese = "暂时|临时[^文目表]|今天|明天|昨天|本周|这次|本次|刚才|正在|稍后|待会|当前任务|用户(想|要求|让|请求)";
    let english = "for now|temporarily|today|tomorrow|yesterday|this (week|time|task|session|turn)|right now|currently|\
                   in progress|user (asked|wants|requested)";
    Regex::new(&format!(r"{chinese}|(?i-u:\b({english})\b)")).ok()
});
static SECRET_SHAPE: Pattern = LazyLock::new(|| {
    let keys = r"(?-u:\b)(sk-[A-Za-z0-9_-]{12,}|gh[pousr]_[A-Za-z0-9]{16,}|github_pat_|AKIA[A-Z0-9]{12,}|xox[abp]-|eyJ[A-Za-z0-9_-]{16,}\.)";
    Regex::new(&format!(r"{keys}|PRIVATE KEY-----|://[^/ :]+:[^/ @]+@")).ok()
});
/// What follows "password" or "token" to say how it is handled: an algorithm, a format, a length or a variable.
static TECHNICAL_TERM: Pattern = LazyLock::new(|| {
    let family = "sha3?|md|base|aes|des|rsa|sm|hs|rs|es|ps|ed|x|utf|crc|blake|pbkdf|argon|oauth|chacha|poly|pkcs|uuidv?|\
                  tls|iso|rfc|u?int|v|k|secp|fido";
    let word = "hmac|gcm|cbc|ecb|ctr|url|salt|salted|hash|hashed|encoded|encrypted|signed|bcrypt|scrypt";
    let term = format!(
        r"({family})[-_.#]?[0-9]{{1,5}}(id|[bdis]|url|[kr]1)?|{word}|[0-9]{{1,4}}-?(bit|byte|char|day|hour|minute)s?"
    );
    Regex::new(&format!(r"^((?i-u:({term})([-_/+]({term}))*)|\$\{{?[A-Z][A-Z0-9_]+\}}?)[.,;:)]*$")).ok()
});
static NAMED_SECRET: Pattern = LazyLock::new(|| {
    let name = r"(?i-u:password|passwd|secret|token|api[ _-]?key|access[ _-]?key)|密码|密钥|口令|令牌";
    // A value has a letter or a symbol, and a digit; after a password's name, digits alone will do.
    let value = r"[A-Za-z][!-~]{3,}[0-9]|[A-Za-z][!-~]*[0-9][!-~]{3,}|[0-9]{6,}|[0-9][!-~]*[A-Za-z][!-~]{4,}";
    let link = r#"["']? *(is|=|:|：|是|为)? *["']?"#;
    Regex::new(&format!(r"({name}){link}(?<value>({value})[!-~]*)")).ok()
});

/// Whether `pattern` matches anywhere in `text`.
pub fn has(pattern: &Pattern, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

/// Whether `text` seems to hold the value of a key or password, and not only to mention one.
pub fn looks_secret(text: &str) -> bool {
    let mut named = NAMED_SECRET.iter().flat_map(|pattern| pattern.captures_iter(text));
    has(&SECRET_SHAPE, text) || named.any(|found| !has(&TECHNICAL_TERM, &found["value"]))
}

/// Why `text` is no stable fact, if it is not.
pub fn instability(text: &str) -> Option<Message> {
    if has(&UNCERTAIN, text) {
        return Some(message!("Not saved: it sounds uncertain. Save only what is certain and lasting."));
    }
    has(&TEMPORARY, text).then(|| message!("Not saved: it sounds temporary. Save only what is certain and lasting."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_a_value_and_not_a_mention() {
        for secret in ["key sk-abcdef1234567890", "DB_PASSWORD=hunter2", "密码是 123456", "postgres://app:pw@db/shop"]
        {
            assert!(looks_secret(secret), "{secret}");
        }
        let harmless =
            ["The API key is in .env", "passwords use bcrypt", "token 有效期是 3600 秒", "the task-runner-of-choice"];
        let handling = [
            "密码 SHA256 加盐存储",
            "password is base64 encoded",
            "The token is HS256-signed.",
            "密钥是 AES-256-GCM 加密的",
            "password: argon2id",
            "the secret is 32-byte",
        ];
        assert!(looks_secret("the token is base64 and the password is sha256hunter2"));
        for mention in harmless.into_iter().chain(handling) {
            assert!(!looks_secret(mention), "{mention}");
        }
    }
}

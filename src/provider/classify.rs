//! What an error means. Vendors use statuses loosely, so the body counts first.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::error::{Cause, Failure};
use super::reset;
use crate::text::parse_token_count;

struct Rule {
    cause: Cause,
    /// For signs that mean something else from another vendor.
    only_from: Option<&'static str>,
    codes: &'static [&'static str],
    /// In lower case.
    phrases: &'static [&'static str],
}

const fn rule(cause: Cause, codes: &'static [&'static str], phrases: &'static [&'static str]) -> Rule {
    Rule { cause, only_from: None, codes, phrases }
}

/// The first that matches decides.
const RULES: &[Rule] = &[
    rule(
        Cause::Overflow(None),
        &["1261", "10907", "10910", "context_length_exceeded", "exceed_context_size_error", "request_too_large"],
        &[
            "maximum context length",
            "exceeds the context window",
            "exceeds the available context size",
            "context window exceeds limit",
            "model_context_window_exceeded",
            "exceeded model token limit",
            "range of input length should be",
            "prompt too long",
            "prompt is too long",
            "prompt exceeds max length",
            "prompt 超长",
        ],
    ),
    rule(
        Cause::Moderation,
        &[
            "1026",
            "1027",
            "1301",
            "451",
            "10013",
            "10014",
            "content_filter",
            "content_policy_violation",
            "data_inspection_failed",
        ],
        &[
            "inappropriate content",
            "content exists risk",
            "new_sensitive",
            "moderation",
            "was flagged",
            "considered high risk",
            "content management policy",
            "敏感内容",
        ],
    ),
    rule(Cause::Balance, &["arrearage"], &["free allocated quota exceeded"]),
    // Qwen says this of its limit for a minute.
    Rule { only_from: Some("qwen"), ..rule(Cause::Busy, &[], &["exceeded your current quota"]) },
    rule(Cause::Busy, &[], &["model-studio/error-code#token-limit"]),
    rule(
        Cause::Quota,
        &["1304", "1308", "1310", "11201", "usage_limit_reached"],
        &[
            "usage limit",
            "hour allocated quota",
            "week allocated quota",
            "month allocated quota",
            "daily limit",
            "daily quota",
            "weekly limit",
            "monthly limit",
            "per-day",
            "使用上限",
        ],
    ),
    rule(
        Cause::Balance,
        &[
            "1113",
            "1309",
            "1311",
            "401007",
            "401008",
            "403004",
            "billing_error",
            "exceeded_current_quota_error",
            "insufficient_quota",
            "insufficient_user_quota",
        ],
        &[
            "insufficient balance",
            "insufficient credits",
            "balance is too low",
            "quota is not enough",
            "余额不足",
            "额度不足",
            "额度已用尽",
            "欠费",
        ],
    ),
    Rule { only_from: Some("minimax"), ..rule(Cause::Balance, &["1008"], &[]) },
    Rule { only_from: Some("minimax"), ..rule(Cause::Quota, &["2056"], &[]) },
    Rule { only_from: Some("minimax"), ..rule(Cause::Busy, &["1002"], &[]) },
    Rule { only_from: Some("minimax"), ..rule(Cause::Key, &["1004"], &[]) },
    rule(
        Cause::Key,
        &["11200", "invalid_api_key", "authentication_error", "invalid_authentication_error", "permission_error"],
        &["invalid api key", "incorrect api key", "valid api key", "api key not valid", "authentication fail"],
    ),
    rule(
        Cause::Busy,
        &["1302", "1303", "1305", "1312", "10010", "10012", "10110", "11210", "429001", "rate_limit_reached_error"],
        &["overloaded"],
    ),
    rule(Cause::NoTools, &[], &["does not support tools", "enable-auto-tool-choice", "requires --jinja"]),
    rule(Cause::UnknownModel, &["1211", "model_not_found"], &["model not exist", "model not found", "模型不存在"]),
];

/// Servers word an overflow in many ways, but each names a size of the input and says that a limit is passed.
static OVERFLOW: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let context = r"context[ _](?:length|window|size|limit)|[\dkm] (?:tokens? )?(?:of )?context|\bn_ctx|上下文";
    let passed =
        r"exceed|too (?:long|large|small)|\bonly\b|up to|(?:great|larg|long)er than|overflow|not enough|超|过长";
    let input = r"\b(?:prompt|input|conversation|messages?|request)\b";
    let too_long = r"too long|too many tokens|(?:tokens?|length)\b.{0,40}(?:exceed|(?:great|larg|long)er than)|exceed.{0,40}\btoken";
    let in_chinese = r"(?:输入|提示词|tokens?).{0,20}(?:过长|超长|超[过出].{0,12}(?:长度|上限|限制))";
    let either_order = format!("(?:{context}).{{0,120}}(?:{passed})|(?:{passed}).{{0,120}}(?:{context})");
    Regex::new(&format!("{either_order}|{input}.{{0,40}}(?:{too_long})|{in_chinese}")).ok()
});
/// These limits are on something other than the length of the conversation.
const OTHER_LIMITS: [&str; 10] =
    ["per min", "per day", "tpm", "rate limit", "quota", "afford", "image", "output tokens", "分钟", "额度"];
/// The size of the window in an overflow message. The first that matches decides.
const WINDOW_PATTERNS: [&str; 4] = [
    r"(?:maximum context length is |model token limit: |length should be \[1, |available context size \(|tokens allowed \()(\d+)",
    r"> ?(\d+) maximum",
    r"context[ _](?:length|window|size|limit)(?: of| is| only| to|[ :(=])+(\d[\d,]*k?)",
    r"(\d[\d,]*[km]?)[ -](?:tokens? )?(?:of )?context",
];
/// A time with no zone from one of these is China's.
const CHINESE_VENDORS: [&str; 9] = ["deepseek", "glm", "kimi", "hunyuan", "step", "xfyun", "mimo", "qwen", "minimax"];

/// Works out the cause of a failure, and any time to wait, from the error that a server sent. `status` is `None` for an
/// error inside a successful response.
pub fn classify(vendor: &str, status: Option<u16>, body: &str) -> Failure {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let json = json.get(0).unwrap_or(&json);
    let error = if json["choices"][0]["error"].is_object() { &json["choices"][0]["error"] } else { &json["error"] };
    let codes: Vec<String> =
        [&error["code"], &json["code"], &json["base_resp"]["status_code"], &error["type"], &json["type"]]
            .into_iter()
            .filter_map(|code| code.as_str().map(str::to_lowercase).or_else(|| Some(code.as_i64()?.to_string())))
            .filter(|code| !["", "0", "error"].contains(&code.as_str()))
            .collect();
    let messages = [&error["message"], error, &json["base_resp"]["status_msg"], &json["message"], &json["msg"]];
    let message = messages.into_iter().chain([&json["detail"]]).find_map(Value::as_str).unwrap_or(body).trim();
    // OpenRouter keeps the real provider's words apart.
    let message = error["metadata"]["raw"].as_str().map_or(message.into(), |raw| format!("{message}: {raw}"));

    let lowered = message.to_lowercase();
    let matches = |rule: &&Rule| {
        rule.only_from.is_none_or(|only| only == vendor)
            && (codes.iter().any(|code| rule.codes.contains(&code.as_str()))
                || rule.phrases.iter().any(|phrase| lowered.contains(phrase)))
    };
    let cause = match RULES.iter().find(matches).map(|rule| rule.cause) {
        // A plan that allows only a smaller window refuses the key, and some servers call the overflow their own error.
        None | Some(Cause::Key) if status != Some(429) && describes_overflow(&lowered) => Cause::Overflow(None),
        None => by_status(status, &codes, &lowered),
        Some(cause) => cause,
    };
    let cause = match cause {
        Cause::Overflow(_) => Cause::Overflow(error["n_ctx"].as_u64().or_else(|| named_window(&lowered))),
        // Gemini names the quota that was hit only in the error's details.
        Cause::Busy if error["details"].to_string().contains("PerDay") => Cause::Quota,
        cause => cause,
    };
    let is_chinese =
        CHINESE_VENDORS.contains(&vendor) || !message.is_ascii() || codes.iter().any(|code| code.starts_with("13"));
    let mut resets_at = None;
    let mut retry_after = None;
    if matches!(cause, Cause::Quota | Cause::Busy) {
        retry_after = reset::wait_in(&lowered).or_else(|| reset::wait_in(&error["details"].to_string().to_lowercase()));
    }
    if cause == Cause::Quota {
        resets_at = reset::in_error(error, &message, is_chinese);
    }
    let status = status.map(|status| status.to_string());
    let code = codes.first().filter(|code| Some(*code) != status.as_ref()).map(|code| format!("code {code}"));
    let labels: Vec<_> = status.map(|status| format!("HTTP {status}")).into_iter().chain(code).collect();
    let parts = [labels.join(", "), message];
    let words = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
    Failure { cause, words: words.into(), retry_after, resets_at }
}

fn describes_overflow(message: &str) -> bool {
    !OTHER_LIMITS.iter().any(|other| message.contains(other))
        && OVERFLOW.as_ref().is_some_and(|pattern| pattern.is_match(message))
}

fn by_status(status: Option<u16>, codes: &[String], message: &str) -> Cause {
    // Inside a stream, the code often is a status, or starts with one.
    let in_code = || codes.iter().find_map(|code| Some(code.parse::<u32>().ok()?).and_then(status_in_code));
    match status.or_else(in_code) {
        Some(401 | 403) => Cause::Key,
        Some(402) => Cause::Balance,
        Some(404) if message.contains("model") => Cause::UnknownModel,
        Some(300..=399 | 404 | 405) => Cause::WrongAddress,
        Some(407) => Cause::Network,
        Some(413) => Cause::Overflow(None),
        Some(451) => Cause::Moderation,
        Some(408 | 409 | 429 | 500..) => Cause::Busy,
        Some(_) => Cause::Rejected,
        None if codes.iter().any(|code| code.contains("invalid")) => Cause::Rejected,
        None => Cause::Busy,
    }
}

fn status_in_code(code: u32) -> Option<u16> {
    [code, code / 1000].into_iter().find(|status| (400..600).contains(status))?.try_into().ok()
}

fn named_window(message: &str) -> Option<u64> {
    let found = WINDOW_PATTERNS.iter().find_map(|pattern| Regex::new(pattern).ok()?.captures(message))?;
    parse_token_count(&found[1])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Cause::*;
    use super::*;

    #[test]
    fn the_body_outranks_the_status() {
        let table = [
            ("custom", 429, json!("1113"), "请充值", Balance),
            ("custom", 429, json!(1308), "limit until noon", Quota),
            (
                "custom",
                400,
                json!(null),
                "the model is loaded with context length of only 24576 tokens",
                Overflow(Some(24_576)),
            ),
            (
                "kimi",
                401,
                json!("authentication_error"),
                "Your current plan supports only k3.1-pro up to 256K context",
                Overflow(Some(256_000)),
            ),
            ("custom", 400, json!(null), "prompt is too long: 210000 tokens > 200000 maximum", Overflow(Some(200_000))),
            (
                "gemini",
                400,
                json!(400),
                "The input token count (9) exceeds the maximum number of tokens allowed (8000).",
                Overflow(Some(8000)),
            ),
            ("custom", 400, json!(null), "Input is too long for requested model.", Overflow(None)),
            ("custom", 400, json!(null), "输入内容超过了模型的最大长度", Overflow(None)),
            ("custom", 429, json!(null), "Request exceeds the limit of 30000 tokens per min", Busy),
            ("custom", 500, json!(null), "context deadline exceeded", Busy),
            ("custom", 400, json!(null), "max_tokens exceeds the maximum of 8192", Rejected),
            ("deepseek", 400, json!("invalid_request_error"), "Content Exists Risk", Moderation),
            ("minimax", 500, json!(1026), "no", Moderation),
            ("minimax", 500, json!(1027), "no", Moderation),
            ("openrouter", 403, json!(403), "a/b requires moderation. Your input was flagged", Moderation),
            ("custom", 403, json!(null), "用户额度不足", Balance),
            ("anthropic", 400, json!("invalid_request_error"), "Your credit balance is too low", Balance),
            ("qwen", 429, json!(null), "hour allocated quota exceeded", Quota),
            ("anthropic", 529, json!("overloaded_error"), "Overloaded", Busy),
            ("glm", 429, json!("1302"), "too many at once", Busy),
            ("custom", 500, json!("1301"), "unsafe", Moderation),
            ("glm", 400, json!("1261"), "Prompt 超长", Overflow(None)),
            ("glm", 401, json!("1002"), "bad token", Key),
            ("minimax", 400, json!(1002), "rate limit", Busy),
            ("custom", 500, json!(null), "insufficient balance (1008)", Balance),
            ("deepseek", 402, json!(null), "Insufficient Balance", Balance),
            ("deepseek", 400, json!(null), "maximum context length is 65536 tokens", Overflow(Some(65536))),
            ("hunyuan", 451, json!(null), "no", Moderation),
            ("custom", 429, json!("exceeded_current_quota_error"), "suspended", Balance),
            ("kimi", 403, json!(null), "You've reached your usage limit", Quota),
            ("kimi", 400, json!(null), "request exceeded model token limit: 262144", Overflow(Some(262_144))),
            ("xfyun", 500, json!(11200), "unauthorised", Key),
            ("xfyun", 500, json!(10012), "model_context_window_exceeded", Overflow(None)),
            ("qwen", 429, json!("insufficient_quota"), "You exceeded your current quota", Busy),
            ("openai", 429, json!("insufficient_quota"), "You exceeded your current quota", Balance),
            ("qwen", 400, json!("Arrearage"), "Access denied", Balance),
            ("qwen", 400, json!(null), "Range of input length should be [1, 129024]", Overflow(Some(129_024))),
            ("custom", 413, json!(null), "large", Overflow(None)),
            ("ollama", 404, json!(null), "model \"x\" not found", UnknownModel),
            ("custom", 404, json!(null), "not found", WrongAddress),
            ("custom", 422, json!(null), "odd field", Rejected),
            ("custom", 503, json!(null), "later", Busy),
        ];
        for (vendor, status, code, message, cause) in table {
            let failure =
                classify(vendor, Some(status), &json!({"error": {"code": code, "message": message}}).to_string());
            assert_eq!(failure.cause, cause, "{message}");
            let words = failure.words.english();
            assert!(words.starts_with(&format!("HTTP {status}")) && words.ends_with(message));
        }
    }

    #[test]
    fn a_recorded_overflow_names_the_window() {
        let body = include_str!("../../tests/fixtures/streams/context-overflow.response.json");
        assert_eq!(classify("custom", Some(400), body).cause, Overflow(Some(8192)));
    }
}

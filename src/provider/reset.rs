//! When a server says that it will take requests again, in any of the ways that servers say it.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};
use regex::Regex;
use reqwest::header::HeaderMap;
use serde_json::Value;

/// Chinese vendors name a time without its zone.
const CHINA: Offset = Offset::constant(8);
/// A number of seconds since 1970 that is larger is one of milliseconds.
const MAX_EPOCH_SECONDS: i64 = 100_000_000_000;

static DATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(?:UTC|GMT)?(?:([+-]\d\d?):?(\d\d)?)?(Z)?",
    )
    .ok()
});
static WAIT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?:(?:retry|again|resets?|refresh|refreshed|available) (?:in|after)|wait|retrydelay":) ?"?((?:[\d.]+ ?[a-z]+,? ?)+)|((?:[\d.]+ ?(?:天|小时|分钟|分|秒) ?)+)后"#).ok()
});
static SPAN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"([\d.]+) ?([a-z]+|天|小时|分|秒)").ok());

/// The time as the user's clock shows it.
pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

/// The wait that a text in lower case asks for, as in "please retry in 3.0s" or "resets in 2 hours 5 minutes".
pub fn wait_in(text: &str) -> Option<Duration> {
    let found = WAIT.as_ref()?.captures(text)?;
    let mut seconds = None;
    for span in SPAN.as_ref()?.captures_iter(found.get(1).or(found.get(2))?.as_str()) {
        let unit = match &span[2] {
            "ms" | "millisecond" | "milliseconds" => 0.001,
            "s" | "sec" | "secs" | "second" | "seconds" | "秒" => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" | "分" => 60.0,
            "h" | "hr" | "hrs" | "hour" | "hours" | "小时" => 3600.0,
            "d" | "day" | "days" | "天" => 86_400.0,
            _ => break,
        };
        *seconds.get_or_insert(0.0) += span[1].parse::<f64>().ok()? * unit;
    }
    Duration::try_from_secs_f64(seconds?).ok()
}

/// The reset time in an error's fields or message. With `is_chinese`, a time with no zone is China's, and not UTC.
pub fn in_error(error: &Value, message: &str, is_chinese: bool) -> Option<Timestamp> {
    let fields = [&error["resets_at"], &error["reset_at"], &error["metadata"]["headers"]["X-RateLimit-Reset"]];
    let in_seconds = || Timestamp::now().checked_add(Duration::from_secs(error["resets_in_seconds"].as_u64()?)).ok();
    let in_field = |field: &Value| instant(&field.as_str().map_or_else(|| field.to_string(), String::from));
    fields.into_iter().find_map(in_field).or_else(in_seconds).or_else(|| date_in(message, is_chinese))
}

/// The time at which a rate limit resets, if the response's headers name one.
pub fn in_headers(headers: &HeaderMap) -> Option<Timestamp> {
    let names = ["anthropic-ratelimit-unified-reset", "x-ratelimit-reset"];
    names.into_iter().find_map(|name| instant(headers.get(name)?.to_str().ok()?))
}

/// A time in RFC 3339, or in seconds or milliseconds since 1970.
fn instant(text: &str) -> Option<Timestamp> {
    match text.trim().parse::<i64>() {
        Ok(number @ MAX_EPOCH_SECONDS..) => Timestamp::from_millisecond(number).ok(),
        Ok(number @ 1_000_000_000..) => Timestamp::from_second(number).ok(),
        Ok(_) => None,
        Err(_) => text.trim().parse().ok(),
    }
}

fn date_in(message: &str, is_chinese: bool) -> Option<Timestamp> {
    let found = DATE.as_ref()?.captures(message)?;
    let clock: civil::DateTime = format!("{}T{}", &found[1], &found[2]).parse().ok()?;
    let offset = match found.get(3).map(|hours| hours.as_str()) {
        Some(hours) => {
            let minutes: i32 = found.get(4).map_or(Ok(0), |minutes| minutes.as_str().parse()).ok()?;
            let sign = if hours.starts_with('-') { -1 } else { 1 };
            Offset::from_seconds(hours.parse::<i32>().ok()? * 3600 + sign * minutes * 60).ok()?
        }
        None if is_chinese && !found[0].contains(['Z', 'U', 'G']) => CHINA,
        None => Offset::UTC,
    };
    offset.to_timestamp(clock).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wait_is_read_in_any_units() {
        let table = [
            ("please retry in 3.0s.", Some(3000)),
            ("try again in 1m2.5s. visit", Some(62_500)),
            ("please try again after 2 seconds", Some(2000)),
            ("try again in 250ms", Some(250)),
            ("it resets in 2 hours, 5 minutes", Some(7_500_000)),
            (r#"{"retrydelay": "7s"}"#, Some(7000)),
            ("请 1 分 30 秒后重试", Some(90_000)),
            ("已达到 5 小时的使用上限", None),
            ("retry in 3 regions", None),
            ("retry in 1e999999999999999999999 days", None),
        ];
        for (text, milliseconds) in table {
            assert_eq!(wait_in(text), milliseconds.map(Duration::from_millis), "{text}");
        }
    }

    #[test]
    fn a_time_is_read_with_its_zone_or_with_the_vendors() {
        let expected = "2026-08-24T23:41:44Z".parse().ok();
        let table = [
            ("您的限额将在 2026-08-25 07:41:44 重置。", true),
            ("resets at 2026-08-24 23:41:44", false),
            ("resets at 2026-08-24T23:41:44.000Z", true),
            ("resets 2026-08-24 at 23:41:44 UTC", true),
            ("resets at 2026-08-25 07:41:44 +0800 CST", false),
            ("resets at 2026-08-24T20:11:44-03:30", true),
        ];
        for (message, is_chinese) in table {
            assert_eq!(in_error(&Value::Null, message, is_chinese), expected, "{message}");
        }
        assert_eq!(in_error(&json!({"resets_at": 1_787_614_904}), "", false), expected);
        assert_eq!(in_error(&json!({"resets_at": i64::MAX}), "9999-99-99 99:99", false), None);
    }
}

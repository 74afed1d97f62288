//! When to try a failed request again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

pub const ATTEMPTS: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_RETRY_WAIT: Duration = Duration::from_secs(30);

/// The wait after failed attempt number `attempt`, counted from 1.
pub fn wait_after(attempt: u32, retry_after: Option<Duration>) -> Duration {
    let backoff = || (FIRST_WAIT * (1 << (attempt - 1))).mul_f64(0.8 + 0.4 * fastrand::f64());
    retry_after.unwrap_or_else(backoff).min(MAX_RETRY_WAIT)
}

/// The wait that the server asks for, as a span or as a date.
pub fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let span = |name, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
    let until = || httpdate::parse_http_date(header("retry-after")?).ok()?.duration_since(SystemTime::now()).ok();
    span("retry-after-ms", 0.001).or_else(|| span("retry-after", 1.0)).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_with_jitter_up_to_a_cap() {
        for _ in 0..200 {
            assert!((400..=600).contains(&wait_after(1, None).as_millis()));
            assert!((800..=1200).contains(&wait_after(2, None).as_millis()));
        }
        assert_eq!(wait_after(1, Some(Duration::from_secs(7))).as_secs(), 7);
        assert_eq!(wait_after(1, Some(Duration::from_secs(3600))), MAX_RETRY_WAIT);
    }

    #[test]
    fn retry_after_is_a_span_or_a_date() {
        let asked =
            |text: &str| asked_wait(&HeaderMap::from_iter([(reqwest::header::RETRY_AFTER, text.parse().unwrap())]));
        assert_eq!(asked("1.5"), Some(Duration::from_millis(1500)));
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(asked(&in_an_hour).unwrap() > Duration::from_secs(3000));
        assert_eq!(["-1", "NaN", "1e99", "soon"].map(asked), [None; 4]);
    }
}

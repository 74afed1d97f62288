//! When to try a failed request again.

use std::time::Duration;

pub const ATTEMPTS: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The wait after failed attempt number `attempt`, counted from 1.
pub fn wait_after(attempt: u32, retry_after: Option<Duration>) -> Duration {
    let backoff = || (FIRST_WAIT * (1 << (attempt - 1))).mul_f64(0.8 + 0.4 * fastrand::f64());
    retry_after.unwrap_or_else(backoff).min(LONGEST_WAIT)
}

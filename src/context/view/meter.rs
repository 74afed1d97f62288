//! Correcting the token estimate by what the provider reports, as far as that can be believed.

/// How far the estimate of new text is scaled.
const MIN_SCALE: f64 = 0.5;
const MAX_SCALE: f64 = 4.0;
/// Stands in until a model is known.
const MAX_WINDOW_TOKENS: u64 = 1_000_000;

/// Corrects our token estimates by the counts that the provider reports.
#[derive(Clone, Debug, Default)]
pub struct Meter {
    /// The estimate for the tools on offer.
    pub tools: u64,
    pub window: Option<u64>,
    last: Option<Report>,
}

#[derive(Clone, Copy, Debug)]
struct Report {
    counted: u64,
    /// Our estimate of the same request's messages.
    estimated: u64,
    /// The server gave the same count for another request.
    constant: bool,
    /// The context has only grown since.
    current: bool,
}

impl Meter {
    /// Notes the input tokens that the provider `counted` for a request whose messages we had `estimated`.
    pub fn observe(&mut self, counted: u64, estimated: u64) {
        if counted > 0 {
            let same = self.last.filter(|last| last.counted == counted);
            let constant = same.is_some_and(|last| last.constant || last.estimated != estimated);
            self.last = Some(Report { counted, estimated, constant, current: true });
        }
    }

    /// Notes that the context was rewritten, so the last count says nothing of its size, only of the scale.
    pub fn rewritten(&mut self) {
        if let Some(last) = &mut self.last {
            last.current = false;
        }
    }

    /// Real tokens for each estimated one.
    pub fn scale(&self) -> f64 {
        let ratio = |report: Report| report.counted as f64 / (report.estimated + self.tools).max(1) as f64;
        self.believed().map_or(1.0, |report| ratio(report).clamp(MIN_SCALE, MAX_SCALE))
    }

    /// The size of a request with the tools and messages estimated at `estimated`.
    pub fn tokens(&self, estimated: u64) -> u64 {
        let scaled = |tokens: u64| (tokens as f64 * self.scale()).round() as u64;
        match self.believed().filter(|report| report.current) {
            Some(report) => report.counted + scaled(estimated.saturating_sub(report.estimated)),
            None => scaled(estimated + self.tools),
        }
    }

    fn believed(&self) -> Option<Report> {
        self.last.filter(|report| {
            let estimated = report.estimated + self.tools;
            let most = self.window.unwrap_or(MAX_WINDOW_TOKENS).max(estimated).saturating_mul(2);
            !report.constant && (estimated / 3..=most).contains(&report.counted)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(reports: &[(u64, u64)]) -> Meter {
        let mut meter = Meter { tools: 1000, window: Some(32_000), last: None };
        for (counted, estimated) in reports {
            meter.observe(*counted, *estimated);
        }
        meter
    }

    #[test]
    fn a_count_corrects_the_size_and_scales_what_follows() {
        let mut meter = after(&[(6000, 2000), (0, 2500)]);
        assert_eq!(meter.tokens(2500), 7000);
        meter.rewritten();
        assert_eq!(meter.tokens(500), 3000);
    }

    #[test]
    fn absurd_and_constant_counts_are_ignored() {
        for reports in [&[(10, 2000)][..], &[(u64::MAX, 2000)], &[(20_000, 2000), (20_000, 2100), (20_000, 2100)]] {
            assert_eq!(after(reports).tokens(2500), 3500, "{reports:?}");
        }
    }
}

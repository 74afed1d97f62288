//! Noticing that a model goes round in circles.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::text::one_line;
use crate::tools::pipeline::Finished;

const REMIND_AT: usize = 3;
const STOP_AT: usize = 5;

#[derive(Debug, PartialEq)]
pub enum Rut {
    None,
    Forming,
    Stuck,
}

#[derive(Default)]
pub struct Repeats {
    /// A fingerprint of each recent step's calls and results.
    steps: Vec<u64>,
    times: usize,
    calls: BTreeMap<String, usize>,
    last: String,
}

impl Repeats {
    pub fn watch(&mut self, finished: &[Finished]) -> Rut {
        let mut hasher = DefaultHasher::new();
        for Finished { call, result, .. } in finished {
            let mut arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap_or_default();
            arguments.sort_all_objects();
            (&call.name, arguments.to_string(), &result.text).hash(&mut hasher);
            *self.calls.entry(one_line(&call.name, 64)).or_default() += 1;
            self.last = format!("{} {} → {}", one_line(&call.name, 64), result.summary, one_line(&result.text, 200));
        }
        if finished.iter().all(|call| call.waiting) {
            return Rut::None;
        }
        self.steps.push(hasher.finish());
        self.steps.drain(..self.steps.len().saturating_sub(2 * STOP_AT));
        let before = self.times;
        self.times = self.times_in_cycle(1).max(self.times_in_cycle(2));
        match self.times {
            STOP_AT.. => Rut::Stuck,
            REMIND_AT if before < REMIND_AT => Rut::Forming,
            _ => Rut::None,
        }
    }

    /// How often the last step has come, in a cycle of `period` steps.
    fn times_in_cycle(&self, period: usize) -> usize {
        let earlier = self.steps.iter().rev().skip(period);
        1 + self.steps.iter().rev().zip(earlier).take_while(|(step, before)| step == before).count().div_ceil(period)
    }

    pub fn report(&self, why: &str) -> String {
        let calls: Vec<_> = self.calls.iter().map(|(name, times)| format!("{name} ×{times}")).collect();
        let done = if calls.is_empty() {
            String::new()
        } else {
            format!("\nCalls made: {}.\nThe last: {}", calls.join(", "), self.last)
        };
        format!("The turn stopped unfinished: {why}.{done}")
    }
}

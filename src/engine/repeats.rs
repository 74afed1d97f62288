//! Noticing that a model goes round in circles.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::i18n::{Message, message};
use crate::text::one_line;
use crate::tools::pipeline::Finished;

/// How many different steps a circle may have and still be noticed.
const REMEMBERED_STEPS: usize = 32;

/// How often a step may come, with nothing new in between, before a reminder and before the turn is stopped.
struct RepeatLimits {
    remind_at: usize,
    stop_at: usize,
}

const SAME_RESULT: RepeatLimits = RepeatLimits { remind_at: 3, stop_at: 5 };
/// Only numbers differ, such as times and counters. They may show progress, so these wait longer.
const OTHER_NUMBERS: RepeatLimits = RepeatLimits { remind_at: 4, stop_at: 7 };
const OTHER_NUMBERS_AND_FILES: RepeatLimits = RepeatLimits { remind_at: 8, stop_at: 12 };

/// What to do about the latest step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repetition {
    None,
    Remind,
    Stop,
}

/// Watches the steps of one loop.
#[derive(Default)]
pub struct RepeatDetector {
    exact: Streak,
    but_for_numbers: Streak,
    has_reminded: bool,
    calls: BTreeMap<String, usize>,
    last: Message,
}

/// The steps since the last one that was new, each as a fingerprint of its calls and results.
#[derive(Default)]
struct Streak {
    known: VecDeque<u64>,
    repeated: Vec<u64>,
}

impl Streak {
    fn follow(&mut self, step: u64, limits: &RepeatLimits) -> Repetition {
        if self.known.contains(&step) {
            self.repeated.push(step);
        } else {
            self.repeated.clear();
            self.known.push_front(step);
            self.known.truncate(REMEMBERED_STEPS);
        }
        match 1 + self.repeated.iter().filter(|earlier| **earlier == step).count() {
            times if times >= limits.stop_at => Repetition::Stop,
            times if times >= limits.remind_at => Repetition::Remind,
            _ => Repetition::None,
        }
    }
}

impl RepeatDetector {
    /// Takes the calls of one reply, with their results.
    pub fn watch(&mut self, finished: &[Finished]) -> Repetition {
        let mut exact = DefaultHasher::new();
        let mut but_for_numbers = DefaultHasher::new();
        for Finished { call, result, .. } in finished {
            let fingerprint = call.fingerprint();
            (fingerprint, &result.text).hash(&mut exact);
            fingerprint.hash(&mut but_for_numbers);
            for word in result.text.split(|c: char| !c.is_alphanumeric()) {
                if !word.is_empty() && !word.contains(|c: char| c.is_ascii_digit()) {
                    word.hash(&mut but_for_numbers);
                }
            }
            let name = one_line(&call.name, 64);
            let line = |text: &str| format!("{name} {} → {}", result.summary, one_line(text, 200));
            self.last = Message::from_both(line(&result.text), || line(&result.report().shown()));
            *self.calls.entry(name).or_default() += 1;
        }
        if finished.iter().all(|call| call.waiting) {
            return Repetition::None;
        }
        let changed_files = finished.iter().any(|call| call.result.effect.is_some_and(|effect| effect.changed_files));
        let limits = if changed_files { OTHER_NUMBERS_AND_FILES } else { OTHER_NUMBERS };
        let by_results = self.exact.follow(exact.finish(), &SAME_RESULT);
        let verdict = by_results.max(self.but_for_numbers.follow(but_for_numbers.finish(), &limits));
        self.has_reminded &= !self.but_for_numbers.repeated.is_empty();
        if verdict == Repetition::Remind && std::mem::replace(&mut self.has_reminded, true) {
            return Repetition::None;
        }
        verdict
    }

    /// Why the turn stopped, and what it had done.
    pub fn report(&self, why: &Message) -> Message {
        let calls: Vec<_> = self.calls.iter().map(|(name, times)| format!("{name} ×{times}")).collect();
        let done = if calls.is_empty() {
            Message::default()
        } else {
            message!("\nCalls made: %{calls}.\nThe last: %{last}", calls = calls.join(", "), last = self.last)
        };
        message!("The turn stopped unfinished: %{why}.%{done}", why, done)
    }
}

//! Benchmarks of this part, for `paicli bench tui`: the cost of a frame, and of a streamed answer.

use std::time::{Duration, Instant};

use super::app::App;
use super::room;
use super::terminal::{Key, Screen};
use crate::config::Environment;
use crate::protocol::{Event, EventKind};

const SIZE: (usize, usize) = (100, 30);
const ROUNDS: usize = 7;
const FRAMES: u32 = 500;
const DELTA_CHARS: usize = 8;
const SHORT_ANSWER_BYTES: usize = 20_000;
const LINE: &str = "The **total** is wrong，因为 `percent_off` 被当成了应付的比例。\n";

/// The app and the writer, with the bytes counted instead of sent to a terminal.
struct Harness {
    app: App,
    screen: Screen,
    bytes: usize,
}

impl Harness {
    fn new() -> Self {
        Self { app: App::new(room(SIZE), None), screen: Screen::new(&Environment::default(), SIZE), bytes: 0 }
    }

    fn draw(&mut self) {
        let (finished, live) = self.app.frame(room(SIZE));
        self.bytes += self.screen.frame(&finished, live).len();
    }

    fn show(&mut self, kind: EventKind) {
        self.app.event(Event { kind, actor: Default::default() });
        self.draw();
    }
}

/// Runs the benchmarks, and returns their results as a Markdown table.
pub async fn run(_arguments: &[String]) -> Result<String, String> {
    let mut lines = vec!["| Measure | Small | Large | Ratio |".to_string(), "| --- | --- | --- | --- |".into()];
    let mut row = |name: &str, unit: &str, small: f64, large: f64| {
        lines.push(format!("| {name} | {small:.1} {unit} | {large:.1} {unit} | {:.2} |", large / small));
    };

    let mut harnesses = [100, 10_000].map(|count| {
        let mut harness = Harness::new();
        for _ in 0..count {
            harness.show(EventKind::TextDelta { text: LINE.into() });
        }
        harness.bytes = 0;
        harness
    });
    let [small, large] = fastest(|at| keystrokes(&mut harnesses[at])).map(|time| time / f64::from(FRAMES));
    row("A frame, after 100 and 10,000 lines", "µs", small, large);
    let [small, large] = harnesses.map(|harness| harness.bytes as f64 / (ROUNDS as f64 * f64::from(FRAMES)));
    row("Its output", "B", small, large);

    let answers = [
        ("prose", "", LINE),
        ("one endless line", "", LINE.trim_end()),
        ("one code block", "```rust\n", "let total = price(\"苹果\") * 2; // cents\n"),
        ("one table", "| a | b |\n|---|---|\n", "| 苹果 | **12** |\n"),
    ];
    for (name, start, unit) in answers {
        let texts = [1, 10].map(|times| format!("{start}{}", unit.repeat(times * SHORT_ANSWER_BYTES / unit.len())));
        let [small, large] = fastest(|at| stream(&texts[at]));
        let per_kb = |time: f64, text: &str| time * 1000.0 / text.len() as f64;
        row(&format!("Streaming {name}, 20 and 200 kB"), "µs/kB", per_kb(small, &texts[0]), per_kb(large, &texts[1]));
    }
    Ok(lines.join("\n"))
}

/// The best time of the small and of the large case, in microseconds. They take turns.
fn fastest(mut case: impl FnMut(usize)) -> [f64; 2] {
    let mut best = [Duration::MAX; 2];
    for at in (0..2).cycle().take(2 * ROUNDS) {
        let started = Instant::now();
        case(at);
        best[at] = best[at].min(started.elapsed());
    }
    best.map(|time| time.as_secs_f64() * 1e6)
}

fn keystrokes(harness: &mut Harness) {
    for key in [Key::Char('好'), Key::Backspace].into_iter().cycle().take(FRAMES as usize) {
        harness.app.key(key, Instant::now());
        harness.draw();
    }
}

/// A frame for every delta, which is more than the real loop draws.
fn stream(answer: &str) {
    let mut harness = Harness::new();
    let chars = answer.chars().collect::<Vec<_>>();
    for delta in chars.chunks(DELTA_CHARS) {
        harness.show(EventKind::TextDelta { text: delta.iter().collect() });
    }
    harness.show(EventKind::ReplyEnded);
}

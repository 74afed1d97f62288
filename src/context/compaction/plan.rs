//! When to compact, and where to cut. Sizes here are estimates: the window is scaled to match.

use crate::context::view::{Item, Kind, View};

const WHOLE_TURNS: usize = 3;
/// Less than this is not worth a summary, which has a frame of its own.
const MIN_GAIN_TOKENS: u64 = 300;

/// The size at which a context is compacted. It leaves room for a reply, and for one more step.
pub fn threshold(window: u64) -> u64 {
    ceiling(window) - 13_000.min(window / 8)
}

/// The most that is sent: the window, less room for the reply.
fn ceiling(window: u64) -> u64 {
    window - 20_000.min(window / 4)
}

/// How many estimated tokens each part of a context may take.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// What the history may take before it is compacted.
    pub room: u64,
    /// What it may take at all. Past this, even the latest messages are cut.
    pub most: u64,
    /// What the material of one side request may take.
    pub side_request: u64,
    /// The system prompt and the tools leave next to nothing below the threshold.
    pub cramped: bool,
    /// What the constraints on record take.
    recorded: u64,
}

impl Budget {
    /// Divides what the system prompt and the tools leave of a window of `window` tokens.
    pub fn new(view: &View, window: u64) -> Self {
        let unscaled = |tokens: u64| (tokens as f64 / view.meter.scale()) as u64;
        let whole = unscaled(window);
        let fixed = view.system_tokens + view.meter.tools;
        let room = unscaled(threshold(window)).saturating_sub(fixed);
        let cramped = room < whole / 16;
        let room = if cramped { (whole.saturating_sub(fixed) * 3 / 4).max(whole / 10) } else { room };
        let most = unscaled(ceiling(window)).saturating_sub(fixed).max(room);
        Self { room, most, side_request: whole / 2, cramped, recorded: view.constraints.tokens() }
    }

    /// The budget cut down to `history` tokens, after the server refused a request as too large, whatever we had
    /// counted.
    pub fn at_most(self, history: u64) -> Self {
        let room = self.room.min(history.max(MIN_GAIN_TOKENS));
        Self { room, most: room, side_request: self.side_request.min(room.max(2000)), ..self }
    }

    /// The tokens for the user's messages that are older than the turns kept whole.
    pub fn words(&self) -> u64 {
        (self.room * 35 / 100).min(40_000).max(self.recorded.min(self.constraints()))
    }

    /// The tokens for the constraints on record, which may take more than the user's other words.
    pub fn constraints(&self) -> u64 {
        (self.room / 2).max(MIN_GAIN_TOKENS)
    }

    /// The tokens for the summary.
    pub fn summary(&self) -> u64 {
        (self.room / 8).min(4000)
    }

    /// The tokens for the names that the summary lost.
    pub fn entities(&self) -> u64 {
        (self.room / 12).min(1500)
    }
}

/// The history, parted between two exchanges.
pub struct Split {
    /// The last exchange of the old part.
    pub through: u64,
    /// What a summary would replace, the last summary included.
    pub replaced: Vec<Item>,
    /// The user's messages in the old part.
    pub words: Vec<Item>,
}

impl Split {
    /// Leaves the last three turns whole if they fit, and otherwise their latest exchanges.
    pub fn new(view: &View, budget: &Budget) -> Self {
        let items = view.items();
        let settled = items.partition_point(|item| item.exchange <= view.summarised_through);
        let lasting = view.lasting();
        let beside = |start: usize| {
            let (words, other): (Vec<_>, Vec<_>) = items[..start].iter().partition(|item| item.is_users());
            let notes = other.into_iter().filter(|item| lasting.contains(&item.seq));
            tokens_of(words).min(budget.words()) + tokens_of(notes) + budget.summary()
        };
        let mut start = start_of_whole_turns(items).max(settled);
        if tokens_of(&items[start..]) + beside(start) > budget.room * 9 / 10 {
            let allowed = (budget.room * 2 / 5).min((budget.room * 4 / 5).saturating_sub(beside(items.len())));
            start += start_within(&items[start..], allowed, budget.room / 2);
        }
        Self::after(view, items[..start].last().map_or(0, |item| item.exchange))
    }

    /// With the exchanges up to `through` as its old part.
    pub fn after(view: &View, through: u64) -> Self {
        let old = &view.items()[..view.items().iter().take_while(|item| item.exchange <= through).count()];
        let lasting = view.lasting();
        Self {
            through,
            replaced: old.iter().filter(|item| !lasting.contains(&item.seq)).cloned().collect(),
            words: old.iter().filter(|item| item.is_users()).cloned().collect(),
        }
    }

    /// Whether anything has happened in the old part since the last summary.
    pub fn has_news(&self) -> bool {
        self.replaced.iter().any(|item| item.kind != Kind::Summary)
    }

    /// Whether a summary would free enough to be worth its requests and the cache.
    pub fn is_worth_a_summary(&self, budget: &Budget) -> bool {
        let news = tokens_of(self.replaced.iter().filter(|item| item.kind != Kind::Summary));
        news + tokens_of(&self.words).saturating_sub(budget.words()) >= MIN_GAIN_TOKENS.max(budget.room / 8)
    }

    /// The exchange up to which results must be blanked, oldest first, to free `wanted`. If they can't
    /// free that much, it is the last one that frees anything.
    pub fn blanking_point(&self, wanted: u64, stub_tokens: u64) -> Option<u64> {
        let mut freed = 0;
        let mut through = None;
        for result in self.replaced.iter().filter(|item| item.is_result() && item.tokens > stub_tokens) {
            if freed >= wanted {
                break;
            }
            freed += result.tokens - stub_tokens;
            through = Some(result.exchange);
        }
        through
    }
}

/// The estimated size of `items` together.
pub fn tokens_of<'a>(items: impl IntoIterator<Item = &'a Item>) -> u64 {
    items.into_iter().map(|item| item.tokens).sum()
}

/// A turn that has no reply yet comes on top of the three.
fn start_of_whole_turns(items: &[Item]) -> usize {
    let mut turns: Vec<_> = items.iter().filter(|item| item.kind == Kind::Reply).map(|item| item.turn).collect();
    turns.dedup();
    let oldest = turns.iter().rev().take(WHOLE_TURNS).next_back();
    oldest.and_then(|oldest| items.iter().position(|item| item.turn >= *oldest)).unwrap_or(0)
}

/// Where the latest exchanges that fit in `allowed` start. What the model has yet to answer is always
/// among them, since it can be cut short, unless it hangs on a reply larger than `largest_reply`.
fn start_within(items: &[Item], allowed: u64, largest_reply: u64) -> usize {
    let mut start = match items.iter().rposition(|item| item.kind == Kind::Reply) {
        Some(reply) => {
            let after = reply + items[reply..].iter().take_while(|item| item.exchange == items[reply].exchange).count();
            let awaits_answer = after > reply + 1 && items.last().is_some_and(|last| last.turn == items[reply].turn);
            if awaits_answer && items[reply].tokens <= largest_reply { reply } else { after }
        }
        None => 0,
    };
    let mut tokens = tokens_of(&items[start..]);
    for (at, item) in items[..start].iter().enumerate().rev() {
        tokens += item.tokens;
        if tokens > allowed {
            break;
        }
        if !item.is_result() {
            start = at;
        }
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threshold_leaves_room_for_a_reply_and_a_step() {
        assert_eq!([200_000, 32_000, 8192].map(threshold), [167_000, 20_000, 5120]);
    }
}

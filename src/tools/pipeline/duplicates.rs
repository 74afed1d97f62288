//! A reply that makes the same change again and again, as a model does when its output loops.

use super::Slot;
use crate::audit::Approver;
use crate::i18n::message;

/// Answers each repeat of a call that may write, instead of running it. A command does run again after another
/// change, as in a test, an edit and the same test.
pub fn skip(slots: &mut [Slot]) {
    if slots.len() < 2 {
        return;
    }
    let keys: Vec<_> = slots.iter().map(|slot| slot.call.fingerprint()).collect();
    let period = (1..=keys.len() / 2).find(|period| keys[*period..] == keys[..keys.len() - period]);
    // The calls that have run since the last one that was new in this reply.
    let mut since_last_new = Vec::new();
    for (at, slot) in slots.iter_mut().enumerate() {
        if !slot.may_write() {
            continue;
        }
        let key = keys[at];
        if since_last_new.contains(&key) || period.is_some_and(|period| at >= period) {
            let why = message!(
                "this reply has the same call before, so it is run only once. That result stands for this one."
            );
            slot.refuse(Approver::Policy, &why);
            continue;
        }
        if !keys[..at].contains(&key) {
            since_last_new.clear();
        }
        since_last_new.push(key);
    }
}

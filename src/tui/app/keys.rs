//! Where each key goes.

use std::time::{Duration, Instant};

use super::{App, Editing, Effect, GUARD};
use crate::i18n::tr;
use crate::protocol::{Answer, ApprovalMode, Op};
use crate::tui::background::Job;
use crate::tui::dialog::Reaction;
use crate::tui::images;
use crate::tui::pager::Pager;
use crate::tui::terminal::Key;

/// The longest pause inside Esc Esc.
const DOUBLE_ESC: Duration = Duration::from_millis(700);
const WARM_UP_INTERVAL: Duration = Duration::from_secs(10);

impl App {
    /// Handles a key that was pressed at `now`: as a shortcut, or in the pager, the open question or the composer.
    pub fn key(&mut self, key: Key, now: Instant) {
        let hint = self.hint.take();
        let leave_hint = tr!("Ctrl-C again to leave");
        let rewind_hint = tr!("Esc again to roll back");
        let earlier = self.last_key.replace((key.clone(), now));
        let is_quick = earlier.as_ref().is_some_and(|(_, at)| now - *at < DOUBLE_ESC);
        if key == Key::Ctrl('z') {
            return self.effects.push(Effect::Suspend);
        }
        if let Some(pager) = &mut self.pager {
            if !pager.press(&key) {
                self.pager = None;
                self.guard(now);
            }
            return;
        }
        let is_idle = !self.activity.is_busy();
        match key {
            Key::Ctrl('o') => self.open_pager(),
            Key::Ctrl('l') => self.effects.push(Effect::ClearScreen),
            Key::Ctrl('t') => {
                self.transcript.toggle_reasoning();
                self.hint = Some(if self.transcript.hides_reasoning {
                    tr!("Reasoning is hidden")
                } else {
                    tr!("Reasoning is shown")
                });
            }
            Key::Ctrl('b') if self.activity.is_running_command() => drop(self.send(Op::Background)),
            Key::Ctrl('v') if self.asking.is_none() => self.effects.push(Effect::Run(Job::PasteImage)),
            Key::BackTab => self.next_approval_mode(),
            Key::Esc | Key::Ctrl('c') if self.asking.is_some() => self.cancel_question(&key),
            _ if self.asking.is_some() => self.key_in_question(&key, now, earlier.is_some_and(|(last, _)| last == key)),
            Key::Esc if self.composer.close_popup() => {}
            Key::Esc | Key::Ctrl('c') if !is_idle => self.interrupt(),
            Key::Esc if hint == Some(rewind_hint) && is_quick => drop(self.start(Op::Command("rewind".into()))),
            Key::Esc => self.hint = Some(rewind_hint),
            Key::Ctrl('c') if hint == Some(leave_hint) => self.leave(),
            Key::Ctrl('c') if self.composer.close_search() => {}
            Key::Ctrl('c') => self.hint = self.composer.take().is_none().then_some(leave_hint),
            Key::Ctrl('d') if self.composer.is_empty() => self.leave(),
            Key::Ctrl('g') => {
                self.composer.close_popup();
                self.effects.push(Effect::Edit(Editing::Draft, self.composer.editor.text()));
            }
            Key::Up if self.composer.is_empty() && !self.queue.is_empty() => self.take_back(),
            _ => {
                // A command typed over a restored prompt is no part of it. The history still has the prompt.
                if std::mem::take(&mut self.has_untouched_draft) {
                    self.composer.make_way_for(&key);
                }
                let key = images::as_mentions(key);
                if let Some(text) = self.composer.press(&key) {
                    self.submit(text);
                }
                self.list_files_if_wanted();
                if is_idle && matches!(key, Key::Char(_) | Key::Paste(_)) {
                    self.warm_up(now);
                }
            }
        }
    }

    /// Has the engine open its connection while a message is typed.
    fn warm_up(&mut self, now: Instant) {
        if self.state.is_some() && self.warmed_up.is_none_or(|at| now - at > WARM_UP_INTERVAL) {
            self.warmed_up = Some(now);
            self.send(Op::WarmUp);
        }
    }

    /// Handles SIGINT, which a raw terminal never sends itself: it stops the work in progress, or else leaves.
    pub fn interrupt_or_leave(&mut self) {
        if self.activity.is_busy() { self.interrupt() } else { self.leave() }
    }

    fn interrupt(&mut self) {
        self.take_all_back();
        self.activity.phase = tr!("Stopping");
        self.send(Op::Interrupt);
    }

    fn open_pager(&mut self) {
        let own = self.asking.as_ref().and_then(|asking| asking.dialog.page());
        self.pager = Pager::open(self.transcript.pages.iter().cloned().chain(own).collect());
        self.hint = self.pager.is_none().then_some(tr!("No tool has run yet"));
    }

    fn next_approval_mode(&mut self) {
        let Some(state) = &mut self.state else { return };
        state.approval = match state.approval {
            ApprovalMode::Ask => ApprovalMode::Edits,
            ApprovalMode::Edits => ApprovalMode::Sandboxed,
            ApprovalMode::Sandboxed => ApprovalMode::Auto,
            ApprovalMode::Auto => ApprovalMode::ReadOnly,
            ApprovalMode::ReadOnly => ApprovalMode::Ask,
        };
        let op = Op::SetApproval(state.approval);
        self.send(op);
    }

    fn cancel_question(&mut self, key: &Key) {
        if *key == Key::Esc && self.asking.as_mut().is_some_and(|asking| asking.dialog.back()) {
            return;
        }
        if self.in_turn {
            self.interrupt();
        }
        self.answer(Answer::Dismissed);
    }

    fn guard(&mut self, now: Instant) {
        if let Some(asking) = &mut self.asking {
            asking.guarded_until = now + GUARD;
        }
    }

    /// Typing goes on into the draft until the user pauses, so a `y` in a sentence answers nothing.
    fn key_in_question(&mut self, key: &Key, now: Instant, is_repeat: bool) {
        let Some(asking) = &mut self.asking else { return };
        let is_text = matches!(key, Key::Char(_) | Key::Paste(_) | Key::Backspace | Key::Newline);
        let is_guarded = now < asking.guarded_until && (is_text || *key == Key::Enter);
        match if is_guarded { Reaction::Ignored } else { asking.dialog.press(key) } {
            Reaction::Ignored if is_text => {
                self.composer.close_popup();
                self.composer.editor.press(key);
                if !is_repeat {
                    self.guard(now);
                }
            }
            Reaction::Ignored | Reaction::Handled => {}
            Reaction::Advanced => self.guard(now),
            Reaction::Answer(answer) => self.answer(answer),
            Reaction::EditPlan(text) => self.effects.push(Effect::Edit(Editing::Plan, text)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Approval, Decision, Event, EventKind, Preview, Question, Request};
    use crate::tui::view::Size;

    /// Presses keys at these milliseconds after an approval appears. Returns the answers and the draft.
    fn answers_and_draft(presses: &[(u64, char)]) -> (Vec<Answer>, String) {
        let mut app = App::new(Size { width: 80, height: 24 }, None);
        let preview = Preview::Command("make".into());
        let call = Approval {
            lifts_rules: false,
            leaves_sandbox: false,
            offers_sandbox: false,
            call_id: "1".into(),
            tool: "t".into(),
            preview,
            reason: "r".into(),
            always: Some("make".into()),
        };
        let question = Question::Approval { calls: vec![call] };
        app.event(Event { kind: EventKind::Question { id: Default::default(), question }, actor: Default::default() });
        let shown = app.asking.as_ref().unwrap().guarded_until - GUARD;
        for (at, c) in presses.iter() {
            app.key(Key::Char(*c), shown + Duration::from_millis(*at));
        }
        let answer = |effect| {
            if let Effect::Send(Request { op: Op::Answer { answer, .. }, .. }) = effect { Some(answer) } else { None }
        };
        (app.take_effects().into_iter().filter_map(answer).collect(), app.composer.editor.text())
    }

    #[test]
    fn a_key_in_the_first_300_ms_goes_to_the_draft() {
        assert_eq!(answers_and_draft(&[(299, 'y')]), (vec![], "y".into()));
        assert_eq!(answers_and_draft(&[(301, 'y')]), (vec![Answer::Decisions(vec![Decision::Once])], String::new()));
    }

    #[test]
    fn a_sentence_that_runs_on_answers_nothing() {
        let sentence: Vec<_> = (1..).map(|at| at * 150).zip("say any".chars()).collect();
        assert_eq!(answers_and_draft(&sentence), (vec![], "say any".into()));
    }
}

//! The live area, from top to bottom.

use super::{App, OpenDialog};
use crate::i18n::{count, tr};
use crate::text::one_line;
use crate::tui::view::wrap::{self, Break};
use crate::tui::view::{Panel, Row, Size, Span, footer, style};

const QUEUE_ROWS: usize = 3;
/// The least width that PaiCLI is made for.
const MIN_PANEL_COLUMNS: usize = 40;
const MIN_QUESTION_ROWS: usize = 8;

impl App {
    /// The rows to print once, and the live area under them.
    pub fn frame(&mut self, size: Size) -> (Vec<Row>, Panel) {
        let finished = self.transcript.take_unprinted();
        if self.exit.is_some() {
            return (finished, Panel::default());
        }
        let mut panel = Panel::from(self.transcript.preview());
        panel.rows.push(Row::default());
        match self.question(size) {
            Some(question) => panel.append(question),
            None => {
                let mut work = self.activity.draw(Size { height: size.height / 3, ..size });
                work.extend(self.queue_rows(size.width));
                panel.append(work);
                panel.append(self.input(size));
            }
        }
        (finished, panel)
    }

    /// The pager's screen, while it is open.
    pub fn pager_frame(&mut self, size: Size) -> Option<Panel> {
        self.pager.as_mut().map(|pager| pager.draw(size))
    }

    /// Whether time alone changes the screen. If not, PaiCLI sleeps until something happens.
    pub fn is_animated(&self) -> bool {
        self.activity.is_busy() && self.asking.is_none() && self.pager.is_none()
    }

    /// A terminal that narrows rewraps these rows, and those that it pushes off the top can't be erased. So the
    /// question is kept short enough to fit even then.
    fn question(&mut self, size: Size) -> Option<Panel> {
        let OpenDialog { dialog, extent, .. } = self.asking.as_mut()?;
        let width = size.width.saturating_sub(2);
        let draft = (!self.composer.editor.is_empty()).then(|| one_line(&self.composer.editor.text(), width));
        let narrowed = (size.width * 2 / 5).max(MIN_PANEL_COLUMNS);
        // A few rows stay free, so that the words which led to the question can be read.
        let max_rows = size.height - size.height / 4;
        loop {
            let room = Size { width, height: max_rows.saturating_sub(extent.rows_given_up) };
            let mut panel = dialog.draw(room).indented(&Span::styled("┃ ", style::BAR));
            panel.rows.extend(draft.iter().map(|draft| style::dim(format!("› {draft}")).into()));
            let gain = |row: &Row| wrap::ranges(&row.to_string(), narrowed, Break::Anywhere).len().saturating_sub(1);
            let growth = panel.rows.iter().map(gain).sum();
            if panel.rows.len() + growth < size.height || room.height <= MIN_QUESTION_ROWS {
                extent.growth = extent.growth.max(growth);
                return Some(Panel { growth: extent.growth, ..panel });
            }
            extent.rows_given_up += 1;
        }
    }

    fn queue_rows(&self, width: usize) -> Vec<Row> {
        let hidden = self.queue.len().saturating_sub(QUEUE_ROWS);
        let row = |text: &str| {
            wrap::fit(vec![Span::styled(tr!("  ↳ queued "), style::ACCENT), style::plain(text)].into(), width)
        };
        let mut rows: Vec<_> = self.queue[hidden..].iter().map(|queued| row(&queued.text)).collect();
        if hidden > 0 {
            rows.insert(0, row(count(hidden, "earlier message").translated()));
        }
        rows
    }

    fn input(&mut self, size: Size) -> Panel {
        let placeholder = match (self.queue.is_empty(), self.in_turn) {
            (false, _) => tr!("↑ takes the last message back"),
            (true, true) => tr!("Type to steer"),
            (true, false) => tr!("Type a task, / commands, @ files"),
        };
        let third = Size { height: (size.height / 3).max(1), ..size };
        let mut panel = self.composer.draw(placeholder, third);
        let footer = || wrap::indent(self.footer(size.width.saturating_sub(2)), &style::spaces(2));
        panel.append(self.composer.popup(third).unwrap_or_else(footer));
        panel
    }

    fn footer(&self, width: usize) -> Vec<Row> {
        let chip_hint = self.composer.editor.has_chip().then_some(tr!("Tab opens the paste"));
        if let Some(hint) = self.hint.or(chip_hint) {
            return vec![style::dim(hint).into()];
        }
        let Some(state) = &self.state else { return vec![Row::default()] };
        let folder = match self.user_home.as_ref().and_then(|home| state.workspace.strip_prefix(home).ok()) {
            Some(inside) => format!("~/{}", crate::platform::slashed(inside)).trim_end_matches('/').into(),
            None => state.workspace.display().to_string(),
        };
        footer::footer(state, &folder, self.branch.as_deref(), self.running_jobs, width)
    }
}

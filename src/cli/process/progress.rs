//! Progress on standard error: a bar on a terminal, and elsewhere a line now and then.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::Progress;
use crate::message::display::HumanBytes;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum When {
    Auto,
    Always,
    Never,
}

/// How long a job runs before its progress is shown, except under `--progress always`.
const SHOW_DELAY: Duration = Duration::from_millis(500);
const BAR_INTERVAL: Duration = Duration::from_millis(100);
const LINE_INTERVAL: Duration = Duration::from_secs(2);

pub struct ProgressDisplay {
    is_terminal: bool,
    /// The state of the display, or `None` once it is closed.
    state: Mutex<Option<DisplayState>>,
}

struct DisplayState {
    due: Instant,
    last: Option<Progress>,
    phase_start: Instant,
    bar: Option<ProgressBar>,
}

impl ProgressDisplay {
    pub fn new(when: When) -> Option<Self> {
        let (is_terminal, now) = (io::stderr().is_terminal(), Instant::now());
        let due = match when {
            When::Always => now,
            When::Auto if is_terminal => now + SHOW_DELAY,
            When::Auto | When::Never => return None,
        };
        let state = DisplayState { due, last: None, phase_start: now, bar: None };
        Some(Self { is_terminal, state: Mutex::new(Some(state)) })
    }

    pub fn update(&self, progress: Progress) {
        let (mut state, now) = (self.state.lock(), Instant::now());
        let Some(state) = state.as_mut() else { return };
        let last = state.last.replace(progress);
        if last.is_some_and(|last| last.phase != progress.phase || last.done > progress.done) {
            state.phase_start = now;
        }
        if now < state.due {
            return;
        }
        let figures = figures(progress, now - state.phase_start);
        if self.is_terminal {
            state.due = now + BAR_INTERVAL;
            let bar = state.bar.get_or_insert_with(ProgressBar::no_length);
            let template = if progress.total.is_some() {
                "{prefix:8} {wide_bar} {msg:52}"
            } else {
                "{prefix:8} {wide_msg}"
            };
            bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            bar.update(|bar| {
                bar.set_len(progress.total.unwrap_or(u64::MAX));
                bar.set_pos(progress.done);
            });
            bar.set_prefix(progress.phase);
            bar.set_message(figures);
        } else {
            state.due = now + LINE_INTERVAL;
            crate::cli::say(&format!("linemill: {}: {figures}", progress.phase));
        }
    }

    /// Takes the bar off the terminal while `write` runs.
    pub fn interrupt(&self, write: impl FnOnce()) {
        match self.state.lock().as_ref().and_then(|state| state.bar.as_ref()) {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    /// Clears the bar, so that results and messages have the terminal to themselves.
    pub fn close(&self) {
        if let Some(bar) = self.state.lock().take().and_then(|state| state.bar) {
            bar.finish_and_clear();
        }
    }
}

fn figures(Progress { done, total, .. }: Progress, elapsed: Duration) -> String {
    let rate = done as f64 / elapsed.as_secs_f64().max(1e-3);
    let (read, speed) = (HumanBytes(done), HumanBytes(rate as u64));
    match total {
        None => format!("{read}, {speed}/s"),
        Some(total) => {
            let left = Duration::from_secs(((total - done) as f64 / rate.max(1.0)).ceil() as u64);
            format!(
                "{}% of {}, {speed}/s, {:#} left",
                100 * done / total.max(1),
                HumanBytes(total),
                HumanDuration(left)
            )
        }
    }
}

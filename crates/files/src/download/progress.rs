//! A progress bar on a terminal, and one plain line anywhere else.

use std::io::{self, Write};

use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};

const SIZED: &str = "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";
const UNSIZED: &str = "{msg} {decimal_bytes}";

pub(super) struct Progress<'a> {
    label: &'a str,
    bar: Option<ProgressBar>,
}

impl<'a> Progress<'a> {
    /// Shows nothing until the first [`Self::start`].
    pub(super) fn new(label: &'a str) -> Self {
        Self { label, bar: None }
    }

    /// A transfer begins or resumes at byte `position`.
    pub(super) fn start(&mut self, position: u64, total: Option<u64>) {
        let bar = self.bar.get_or_insert_with(|| show(self.label, total));
        bar.set_position(position);
        bar.reset_eta();
    }

    pub(super) fn set(&self, position: u64) {
        if let Some(bar) = &self.bar {
            bar.set_position(position);
        }
    }

    /// Replaces the bar with a line that stays.
    pub(super) fn finish(self) {
        if let Some(bar) = self.bar.filter(|bar| !bar.is_hidden()) {
            bar.finish_and_clear();
            let size = DecimalBytes(bar.position());
            let _ = writeln!(io::stderr(), "Downloaded {} ({size})", self.label);
        }
    }
}

fn show(label: &str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), SIZED),
        None => (ProgressBar::no_length(), UNSIZED),
    };
    if bar.is_hidden() {
        let size = total.map(|total| format!(" ({})", DecimalBytes(total)));
        let size = size.unwrap_or_default();
        let _ = writeln!(io::stderr(), "Downloading {label}{size}");
    }
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style);
    }
    bar.with_message(label.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

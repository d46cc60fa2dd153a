//! Progress bars on standard error.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use locuskit_runtime::progress::Event;

use crate::output::print_message;

/// Displays a progress event. Bars appear only on a terminal, and are cleared when their task ends.
pub fn display_event(event: Event<'_>) {
    static BARS: Mutex<BTreeMap<u64, ProgressBar>> = Mutex::new(BTreeMap::new());
    let mut bars = BARS.lock().unwrap_or_else(PoisonError::into_inner);
    match event {
        Event::Started { task_id, label, step_count } => {
            let style = ProgressStyle::with_template("{msg:24} {bar:40} {pos}/{len}, {eta} left");
            let bar = ProgressBar::new(step_count as u64)
                .with_style(style.expect("a valid template"))
                .with_message(label.to_owned())
                .with_finish(ProgressFinish::AndClear);
            bars.insert(task_id, bar);
        }
        Event::Advanced { task_id, step_count } => {
            if let Some(bar) = bars.get(&task_id) {
                bar.inc(step_count as u64);
            }
        }
        Event::Finished { task_id } => drop(bars.remove(&task_id)),
        Event::Resumed { stage, completed_count } => {
            print_message(format_args!(
                "note: resuming {stage}, with {completed_count} done earlier"
            ));
        }
    }
}

//! Progress events. Libraries emit them, and a front end [observes](set_observer) them.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A change in the progress of a job. Tasks may be nested or concurrent; `task_id` identifies one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants' comments describe the fields")]
pub enum Event<'a> {
    /// A task of `step_count` steps has started.
    Started { task_id: u64, label: &'a str, step_count: usize },
    /// A task has completed `step_count` more steps.
    Advanced { task_id: u64, step_count: usize },
    /// A task has finished or failed.
    Finished { task_id: u64 },
    /// The journal of `stage` holds `completed_count` results of an earlier, interrupted run.
    Resumed { stage: &'a str, completed_count: usize },
}

type Observer = Box<dyn Fn(Event<'_>) + Send + Sync>;

static OBSERVER: OnceLock<Observer> = OnceLock::new();

/// Sends every later event of this process to `observer`. Only the first call has an effect.
pub fn set_observer(observer: impl Fn(Event<'_>) + Send + Sync + 'static) {
    OBSERVER.get_or_init(|| Box::new(observer));
}

/// Sends `event` to the observer, if there is one.
pub fn emit(event: Event<'_>) {
    if let Some(observer) = OBSERVER.get() {
        observer(event);
    }
}

/// A running task. Dropping it emits [`Event::Finished`].
#[derive(Debug)]
pub struct Progress {
    task_id: u64,
}

impl Progress {
    /// Starts a task of `step_count` steps.
    pub fn start(label: &str, step_count: usize) -> Self {
        static NEXT_TASK_ID: AtomicU64 = AtomicU64::new(0);
        let task_id = NEXT_TASK_ID.fetch_add(1, Relaxed);
        emit(Event::Started { task_id, label, step_count });
        Self { task_id }
    }

    /// Reports `step_count` more completed steps.
    pub fn advance(&self, step_count: usize) {
        emit(Event::Advanced { task_id: self.task_id, step_count });
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        emit(Event::Finished { task_id: self.task_id });
    }
}

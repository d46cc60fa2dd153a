//! Runs work without the GIL, on threads that Ctrl-C interrupts.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use locuskit_kernels::interrupt;
use locuskit_pipeline::error::format_chain;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

/// The interval at which Python's pending signals are checked.
const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The command's own limit.
const MAX_THREADS: usize = 1024;

/// Each Python thread has workers of its own, so that an interrupt affects only one call.
struct Workers {
    pool: rayon::ThreadPool,
    threads: Option<usize>,
    is_interrupted: Arc<AtomicBool>,
    process_id: u32,
}

thread_local!(static IDLE: Cell<Option<Workers>> = const { Cell::new(None) });

impl Workers {
    fn acquire(threads: Option<usize>) -> PyResult<Self> {
        if threads.is_some_and(|count| !(1..=MAX_THREADS).contains(&count)) {
            return Err(PyValueError::new_err(format!("threads must be from 1 to {MAX_THREADS}")));
        }
        let process_id = std::process::id();
        match IDLE.take() {
            // A fork, as by `multiprocessing`, copies the pool but none of its threads.
            Some(inherited) if inherited.process_id != process_id => std::mem::forget(inherited),
            Some(idle) if idle.threads == threads => return Ok(idle),
            _ => {}
        }
        let is_interrupted = Arc::new(AtomicBool::new(false));
        let flag = is_interrupted.clone();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads.unwrap_or(0))
            .start_handler(move |_| interrupt::set_thread_flag(flag.clone()))
            .build()
            .map_err(|error| PyOSError::new_err(error.to_string()))?;
        Ok(Self { pool, threads, is_interrupted, process_id })
    }
}

/// Runs `work` on `threads` threads, or on all cores. Its error is a `ValueError`.
pub fn run_interruptible<T: Send, E: Error + Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce() -> Result<T, E> + Send,
) -> PyResult<T> {
    let workers = Workers::acquire(threads)?;
    let outcome = py.detach(|| {
        let (sender, receiver) = mpsc::sync_channel(1);
        // The scope ends only once the work has, since that borrows the caller's arrays.
        workers.pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
            loop {
                if let Ok(outcome) = receiver.recv_timeout(SIGNAL_POLL_INTERVAL) {
                    return Ok(outcome);
                }
                if let Some(Err(signal)) = Python::try_attach(|py| py.check_signals()) {
                    workers.is_interrupted.store(true, Relaxed);
                    return Err(signal);
                }
            }
        })
    });
    workers.is_interrupted.store(false, Relaxed);
    IDLE.set(Some(workers));
    outcome?.unwrap_or_else(|panic| resume_unwind(panic)).map_err(to_value_error)
}

pub fn to_value_error(error: impl Error) -> PyErr {
    PyValueError::new_err(format_chain(&error))
}

/// The messages that Python raises as `LocuskitWarning`s.
pub fn format_warnings(warnings: &[impl Display]) -> Vec<String> {
    warnings.iter().map(ToString::to_string).collect()
}

//! Cancellation of a fit from another thread, as for Ctrl-C in a notebook.
//!
//! Every solver spends its time in products with LD, so those call [`unwind_if_requested`]. A
//! thread that has no flag is never interrupted.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

thread_local!(static FLAG: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) });

/// The panic payload of interrupted work, which [`std::panic::catch_unwind`] returns.
#[derive(Clone, Copy, Debug)]
pub struct Interrupted;

/// Interrupts this thread's work once `flag` is set. Call it as each thread of a pool starts.
pub fn set_thread_flag(flag: Arc<AtomicBool>) {
    FLAG.set(Some(flag));
}

/// Unwinds with [`Interrupted`], printing nothing, if this thread's flag is set.
pub fn unwind_if_requested() {
    if FLAG.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Relaxed))) {
        std::panic::resume_unwind(Box::new(Interrupted));
    }
}

//! Parallel maps whose results are consumed in input order.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

const POISONED: &str = "a worker thread panicked";

/// Each item's result, from when it is computed until it is consumed. The thread pool then sees
/// only indices, so its code is compiled once and not for every caller.
struct ResultSlots<T>(Vec<Mutex<Option<T>>>);

impl<T> ResultSlots<T> {
    fn new(item_count: usize) -> Self {
        Self((0..item_count).map(|_| Mutex::new(None)).collect())
    }

    fn put(&self, index: usize, result: T) {
        *self.0[index].lock().expect(POISONED) = Some(result);
    }

    fn take(&self, index: usize) -> T {
        self.0[index].lock().expect(POISONED).take().expect("the item's result was stored")
    }
}

/// Runs `work` on the items in parallel, and returns the results in the items' order.
pub fn map_all<'a, I: Sync, T: Send>(items: &'a [I], work: impl Fn(&'a I) -> T + Sync) -> Vec<T> {
    fn run_all(item_count: usize, work: &(dyn Fn(usize) + Sync)) {
        (0..item_count).into_par_iter().for_each(work);
    }
    let slots = ResultSlots::new(items.len());
    run_all(items.len(), &|index| slots.put(index, work(&items[index])));
    (0..items.len()).map(|index| slots.take(index)).collect()
}

/// Runs `work` on the items in parallel, and passes each result to `sink` in the items' order.
/// The error returned is the first in that order, whatever the number of threads.
/// `sink` must not wait for the thread pool, whose threads may be waiting for it.
pub fn map_in_order<I: Sync, T: Send, E: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T, E> + Sync,
    mut sink: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let slots = ResultSlots::new(items.len());
    let work = |index: usize| slots.put(index, work(&items[index]));
    run_in_order(items.len(), &work, &mut |index| sink(slots.take(index)?))
}

struct OrderedConsumer<'a, E> {
    sink: &'a mut (dyn FnMut(usize) -> Result<(), E> + Send),
    next_index: usize,
    outcome: Result<(), E>,
}

fn run_in_order<E: Send>(
    item_count: usize,
    work: &(dyn Fn(usize) + Sync),
    sink: &mut (dyn FnMut(usize) -> Result<(), E> + Send),
) -> Result<(), E> {
    let completed = Mutex::new(BTreeSet::new());
    let consumer = Mutex::new(OrderedConsumer { sink, next_index: 0, outcome: Ok(()) });
    let failed = AtomicBool::new(false);
    // The thread that locks `consumer` drains the completed results. The others do not block on it,
    // unless the backlog exceeds two results per thread.
    let drain = || {
        let has_backlog =
            completed.lock().expect(POISONED).len() > 2 * rayon::current_num_threads();
        // The sink is the bottleneck, so first run the jobs that it has spawned, such as encoding.
        while has_backlog && rayon::yield_now() == Some(rayon::Yield::Executed) {}
        let consumer = if has_backlog { consumer.lock().ok() } else { consumer.try_lock().ok() };
        let Some(mut consumer) = consumer else { return };
        let OrderedConsumer { sink, next_index, outcome } = &mut *consumer;
        while outcome.is_ok() && completed.lock().expect(POISONED).remove(next_index) {
            *outcome = sink(*next_index);
            *next_index += 1;
        }
        failed.store(outcome.is_err(), Relaxed);
    };
    (0..item_count).take_while(|_| !failed.load(Relaxed)).par_bridge().for_each(|index| {
        work(index);
        completed.lock().expect(POISONED).insert(index);
        drain();
    });
    drain();
    consumer.into_inner().expect(POISONED).outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_arrive_in_order_up_to_the_first_error() {
        let items: Vec<u32> = (0..5000).collect();
        let mut received = Vec::new();
        let work = |&item: &u32| if item < 4000 { Ok(item) } else { Err(item) };
        let outcome = map_in_order(&items, work, |item| {
            received.push(item);
            Ok(())
        });
        assert_eq!(outcome, Err(4000));
        assert_eq!(received, items[..4000]);
    }
}

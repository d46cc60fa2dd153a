//! One target for every reader. An input is a sample's name, a newline, and bytes to read in its
//! place.

#![no_main]

#[path = "../crates/io/tests/readers/sandbox.rs"]
mod sandbox;

use std::path::Path;
use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_target};
use sandbox::Sandbox;

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    // With one thread, an input always covers the same code.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    Sandbox::new(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/io/tests/samples"))
});

fuzz_target!(|input: &[u8]| -> Corpus {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let name = String::from_utf8_lossy(parts.next().unwrap_or_default());
    match SANDBOX.read_as(&name, parts.next().unwrap_or_default()) {
        Some(_) => Corpus::Keep,
        None => Corpus::Reject,
    }
});

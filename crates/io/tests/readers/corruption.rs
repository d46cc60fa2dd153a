//! Seeded corruption of every sample. `cargo xtask fuzz` searches further with the same readers.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sample;
use crate::sandbox::Sandbox;

/// Formats that have a length, a checksum or an end marker.
const SELF_CHECKING: [&str; 12] = [
    ".gz",
    "s.bcf",
    ".tbi",
    ".csi",
    "calls.bed",
    ".pgen",
    ".bgen",
    ".bw",
    ".h5",
    ".parquet",
    ".npy",
    ".npz",
];
const TOKENS: [&[u8]; 15] = [
    b"\t",
    b"\n",
    b",",
    b":",
    b"\"",
    b".",
    b"0",
    b"-1",
    b"4294967295",
    b"1e999",
    b"\xc3\xa9",
    b"\t\"\xc3\xa9\"\t",
    b"\0\0\0\0",
    b"\xff\xff\xff\x7f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff",
];

fn mutate(bytes: &mut Vec<u8>, rng: &mut ChaCha8Rng) {
    // Headers determine the most control flow, so half the mutations are near the start.
    let max_offset = if rng.random() { bytes.len() } else { bytes.len().min(200) };
    let offset = rng.random_range(0..=max_offset);
    let span = |length: usize| offset..bytes.len().min(offset + length);
    let token = TOKENS.choose(rng).unwrap().to_vec();
    let (replaced, replacement) = match rng.random_range(0..5) {
        0 => (span(1), vec![rng.random()]),
        1 => (
            span(1),
            bytes[span(1)].iter().map(|byte| byte ^ 1 << rng.random_range(0..8)).collect(),
        ),
        2 => (span(token.len()), token),
        3 => (span(rng.random_range(0..4)), token),
        _ => (span(rng.random_range(1..20)), Vec::new()),
    };
    bytes.splice(replaced, replacement);
}

#[test]
fn corrupt_input_does_not_panic() {
    let sandbox = Sandbox::new(&sample(""));
    for (seed, (name, original)) in (0..).zip(&sandbox.samples) {
        // Mutating the decompressed bytes bypasses the checksum and exercises the parser.
        let mut decompressed = Vec::new();
        let is_compressed =
            flate2::read::MultiGzDecoder::new(&original[..]).read_to_end(&mut decompressed).is_ok();
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        for round in 0..200 {
            let mut bytes =
                if is_compressed && round % 4 > 0 { &decompressed } else { original }.clone();
            for _ in 0..=round % 3 {
                mutate(&mut bytes, &mut rng);
            }
            let outcome = catch_unwind(AssertUnwindSafe(|| sandbox.read_as(name, &bytes)));
            assert!(outcome.is_ok(), "{name} panics in round {round}");
        }
    }
}

#[test]
fn complete_files_are_read_and_truncated_files_are_rejected() {
    let sandbox = Sandbox::new(&sample(""));
    for (name, bytes) in &sandbox.samples {
        sandbox.read_as(name, bytes).unwrap().unwrap();
        if SELF_CHECKING.iter().any(|suffix| name.ends_with(suffix)) {
            let is_tested =
                |end: &usize| *end < 40 || bytes.len() - end < 40 || end.is_multiple_of(97);
            for end in (1..bytes.len()).filter(is_tested) {
                assert!(
                    sandbox.read_as(name, &bytes[..end]).unwrap().is_err(),
                    "{name} truncated at {end}"
                );
            }
        }
    }
}

//! The readers, on the files of `samples/`: intact, converted and corrupted.
//!
//! `xtask/peers/format_samples.py` made the binary samples with each format's own programs.

mod annotations;
mod corruption;
#[cfg(feature = "genotypes")]
mod genotypes;
mod sandbox;
mod spooled;
mod tables;

use std::path::{Path, PathBuf};

use locuskit_core_types::{Chrom, Region};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
}

fn region(chrom: &str, start: u32, end: u32) -> Region {
    Region { chrom: Chrom::new(chrom), start, end }
}

/// A temporary directory that holds these files.
fn write_temp_directory(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(directory.path().join(name), bytes).unwrap();
    }
    directory
}

#[track_caller]
fn assert_error_contains<T>(result: locuskit_io::Result<T>, expected: &str) {
    let message = result.err().expect("reading the file fails").to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

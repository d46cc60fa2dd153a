//! Runs libFuzzer over every reader, starting from the samples of the reader tests.

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// How long to search
    #[arg(long, default_value_t = 60)]
    seconds: u32,
    /// Start only from the samples whose path has this text, such as `genotypes/` or `.bgen`
    #[arg(long, default_value = "")]
    only: String,
    /// Instead of searching, run the input that an earlier search saved
    input: Option<std::path::PathBuf>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let mut command =
        context.create_cargo_command("run --package locuskit-fuzz --features libfuzzer");
    command
        // The dev profile keeps the overflow checks, but leaves these two unoptimised.
        .args(["--config", "profile.dev.package.libfuzzer-sys.opt-level=2"])
        .args(["--config", "profile.dev.package.hdf5-reader.opt-level=1", "--"])
        .env("RUSTC_WORKSPACE_WRAPPER", context.root.join("fuzz/instrument.sh"))
        .args(["-timeout=20", "-rss_limit_mb=2048", "-max_len=32768"])
        .arg(format!("-artifact_prefix={}/", context.root.join("target").display()));
    if let Some(input) = &args.input {
        command.arg(input);
    } else {
        let corpus = context.temp_path("corpus");
        write_seeds(&context.root.join("crates/io/tests/samples"), &args.only, &corpus)?;
        command.arg(format!("-max_total_time={}", args.seconds)).arg(corpus);
    }
    ensure!(
        command.status()?.success(),
        "the fuzzer failed; see above for the input that it saved"
    );
    Ok(())
}

/// A seed is a sample's name, a newline and its bytes. A gzipped sample is decompressed for a
/// second seed, since few mutations pass its checksum.
fn write_seeds(samples_directory: &Path, only: &str, corpus: &Path) -> Result<()> {
    let mut seeds = Vec::new();
    for directory in fs::read_dir(samples_directory)? {
        let directory = directory?;
        for file in fs::read_dir(directory.path())? {
            let file = file?;
            let name =
                format!("{}/{}\n", directory.file_name().display(), file.file_name().display());
            if !name.contains(only) {
                continue;
            }
            let (bytes, mut decompressed) = (fs::read(file.path())?, name.clone().into_bytes());
            if flate2::read::MultiGzDecoder::new(&bytes[..]).read_to_end(&mut decompressed).is_ok()
            {
                seeds.push(decompressed);
            }
            seeds.push([name.as_bytes(), &bytes].concat());
        }
    }
    ensure!(!seeds.is_empty(), "no sample's path contains {only:?}");
    fs::create_dir(corpus)?;
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(index.to_string()), seed)?;
    }
    Ok(())
}

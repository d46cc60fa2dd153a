//! Embeds the command in another program, and runs a small demo with it.

use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> std::io::Result<ExitCode> {
    let out = tempfile::tempdir()?;
    let arguments = ["locuskit", "demo", "--genes", "20", "--out"].map(OsString::from);
    Ok(locuskit_cli::main(arguments.into_iter().chain([out.path().into()])))
}

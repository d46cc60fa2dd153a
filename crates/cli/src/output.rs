//! What the commands print.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use locuskit_pipeline::JobOutput;
use locuskit_pipeline::error::format_chain;
use locuskit_runtime::RunLog;

use crate::summary::FormatLines;

/// Prints a line on standard output. A closed pipe, as with `| head`, does not fail the job.
pub fn print_line(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// As [`print_line`], on standard error.
pub fn print_message(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Prints an error and each of its causes, once, on standard error.
pub fn print_error(error: &dyn std::error::Error) {
    print_message(format_args!("error: {}", format_chain(error)));
}

/// Prints a job's warnings, its summary and the path of its results.
pub fn print_output(output: &JobOutput<impl FormatLines>, out: &Path) {
    print_summary(&output.log, &output.summary.format_lines(), out);
}

/// As [`print_output`], for a summary that is already text.
pub fn print_summary(log: &RunLog, lines: &[String], out: &Path) {
    for warning in log.warnings() {
        print_message(format_args!("note: {warning}"));
    }
    for line in lines {
        print_line(line);
    }
    print_line(format_args!("Results are in {}", out.display()));
}

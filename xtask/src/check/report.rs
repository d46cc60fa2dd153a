//! The report in a real browser: on GEUVADIS and height, with markup in names, and at 20,000 genes.

use std::fs;

use anyhow::{Context as _, Result};

use crate::context::{Context, find_program, run_command};
use crate::task::CHROMIUM_NAMES;
use crate::usage::{count_bytes, measure_command};

/// A file of the simulated cohort, a name in it, and the markup that replaces the name.
const MARKUP_NAMES: [(&str, &str, &str); 5] = [
    ("project.toml", "liver", "<img src=x onerror=alert(1)>"),
    ("project.toml", "blood", "</script>{{ 7*7 }}&amp;"),
    ("project.toml", "trait", "=SUM(1+1)"),
    ("genes.gtf", "GENE1", "<img/src/onerror=alert(1)>"),
    ("genes.gtf", "GENE2", "<!--<script>#%41"),
];

pub fn check_pages(context: &Context) -> Result<()> {
    std::os::unix::fs::symlink(super::chain::run_on_geuvadis(context)?, context.temp_path("real"))?;
    print_report_size(context, "real")?;

    context.run_locuskit("simulate --genes 20 --out cohort")?;
    for (file, name, markup) in MARKUP_NAMES {
        let path = context.temp_path("cohort").join(file);
        let text = fs::read_to_string(&path)?;
        fs::write(path, text.replace(&format!("\"{name}\""), &format!("\"{markup}\"")))?;
    }
    context.run_locuskit("run cohort/project.toml --out markup")?;
    open_in_browser(context, &["real", "markup"])
}

pub fn check_large_report(context: &Context) -> Result<()> {
    context.run_locuskit(
        "simulate --genes 20000 --variants 20 --samples 100 --tissues 1 --tracks 1 --out cohort",
    )?;
    context.run_locuskit("run cohort/project.toml --out large")?;
    print_report_size(context, "large")?;
    open_in_browser(context, &["large"])
}

fn print_report_size(context: &Context, results: &str) -> Result<()> {
    let mut command =
        context.create_command(&format!("report {results} --threads 1 --out report"))?;
    let seconds = measure_command(&mut command)?.cpu_seconds;
    let [report, total] =
        ["report", results].map(|name| count_bytes(&context.temp_path(name)) as f64 / 1e6);
    println!(
        "{results}: a report of {report:.1} MB in {seconds:.1} CPU s; {total:.0} MB of results"
    );
    Ok(())
}

/// Each of `cases` names a results directory, and the browser test that opens it.
fn open_in_browser(context: &Context, cases: &[&str]) -> Result<()> {
    let chromium = find_program(&CHROMIUM_NAMES).context("chromium is not on PATH")?;
    let mut browser = context.create_python_command(&["playwright"], "report_pages.py")?;
    browser.arg(chromium).arg(context.target_directory().join("screenshots")).args(cases);
    print!("{}", run_command(&mut browser)?);
    Ok(())
}

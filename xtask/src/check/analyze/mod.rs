//! The papers' workflows on simulated files in the published layouts, and their tests against R's.

mod layouts;

use std::fs;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use locuskit_io::output::{Record, read_records};

use crate::context::{Context, run_command};

/// The relative accuracy of R's odds ratios and of lme4's variances.
const TOLERANCE: f64 = 1e-3;

/// Each step's question, and what its estimate must exceed because of what was simulated.
const PLANTED_FINDINGS: [(&str, &str, &str, f64); 8] = [
    ("cafeh/sharing", "shared_pairs", "any", 0.5),
    ("cafeh/cohorts", "cohort", "Whole_Blood", 0.5),
    ("cafeh/agreement", "agreement", "cafeh_top", 1.0),
    ("cafeh/target-tissue", "known", "cafeh_any", 0.3),
    ("cafeh/target-tissue", "known_against_others", "cafeh_any", 1.0),
    ("statistics/sharing", "shared_pairs", "any", 0.5),
    ("ems/assay-by-score", "auc", "ems", 0.6),
    ("ems/prior-change", "sets", "Whole_Blood", 0.5),
];

pub fn run(context: &Context) -> Result<()> {
    layouts::write_inputs(context)?;
    let program = context.build_binary()?;
    for (script, settings, out) in [
        ("cafeh", "settings", "cafeh"),
        ("cafeh", "statistics", "statistics"),
        ("ems", "settings", "ems"),
    ] {
        let mut workflow = Command::new(context.root.join(format!("workflow/papers/{script}.sh")));
        workflow.args([&format!("gtex/{settings}.sh"), out]).env("LOCUSKIT", program);
        let step_count =
            run_command(workflow.current_dir(context.temp_path("")))?.matches("== ").count();
        ensure!(run_command(&mut workflow)?.is_empty(), "a second run repeated a step");
        let mut finding_count = 0;
        for step in fs::read_dir(context.temp_path(out))? {
            let table = step?.path().join("findings.tsv");
            if table.exists() {
                let row_count = read_records(&table)?.len();
                ensure!(row_count > 0, "{} is empty", table.display());
                finding_count += row_count;
            }
        }
        println!("{script}.sh with {settings}.sh: {step_count} steps, {finding_count} findings");
    }
    for (step, question, group, lower_bound) in PLANTED_FINDINGS {
        let row = find_finding(context, step, |row| {
            row["question"] == question && row["group"] == group
        })?;
        ensure!(row.number("lower") > lower_bound, "{step}: {row:?} is not above {lower_bound}");
    }
    compare_with_r(context)
}

fn find_finding(
    context: &Context,
    step: &str,
    predicate: impl Fn(&Record) -> bool,
) -> Result<Record> {
    let rows = read_records(&context.temp_path(step).join("findings.tsv"))?;
    rows.into_iter().find(predicate).with_context(|| format!("{step} lacks a finding"))
}

fn compare_with_r(context: &Context) -> Result<()> {
    run_command(&mut context.create_r_command("analyze.R")?)?;
    let r_rows = read_records(&context.temp_path("r.tsv"))?;
    ensure!(!r_rows.is_empty(), "R wrote no result");
    for expected in r_rows.chunk_by(|a, b| a["analysis"] == b["analysis"]) {
        let (step, question) = expected[0]["analysis"].split_once(':').context("no question")?;
        let mut max_difference = 0.0_f64;
        for expected_row in expected {
            let is_same = |row: &Record| {
                row["question"] == question
                    && ["group", "term"].iter().all(|&key| row[key] == expected_row[key])
            };
            let actual_row = find_finding(context, &format!("cafeh/{step}"), is_same)?;
            for column in
                ["estimate", "p", "p_bh"].into_iter().filter(|&name| expected_row[name] != "NA")
            {
                let (a, b) = (actual_row.number(column), expected_row.number(column));
                let difference = if a == b { 0.0 } else { (a / b - 1.0).abs() };
                ensure!(difference < TOLERANCE, "{actual_row:?} differs from R's {expected_row:?}");
                max_difference = max_difference.max(difference);
            }
        }
        println!("{step}: {} tests within {max_difference:.0e} of R's", expected.len());
    }
    Ok(())
}

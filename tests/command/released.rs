//! What release 0.1.0 stored opens, and gives the same numbers. See `tests/released/README.md`.

#[path = "../released/results.rs"]
mod results;

use std::path::Path;

use anyhow::Result;

use self::results::{ReleasedProject, contains_row};

const FIT_COLUMNS: &str = "locus study variant_id chrom pos ref alt pip cs";
const COLOC_COLUMNS: &str = "locus study1 study2 n_variants h0 h1 h2 h3 h4 top_variant";

fn copy_fixtures() -> Result<ReleasedProject> {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/released/49bbd59");
    ReleasedProject::copy_from(&stored, Path::new(env!("CARGO_BIN_EXE_locuskit")))
}

#[test]
fn ems_models_of_both_recipes_give_their_stored_scores() -> Result<()> {
    let project = copy_fixtures()?;
    project.check_ems_scores("results/ems", "scores")?;
    project.check_ems_scores("published.ems", "published-scores")
}

#[test]
fn reweight_reads_stored_fits_and_scores() -> Result<()> {
    copy_fixtures()?.check_reweighted_pips()
}

#[test]
fn coloc_reads_stored_pips_and_bayes_factors() -> Result<()> {
    let project = copy_fixtures()?;
    project.check_clpp()?;
    project.run_locuskit("coloc results/finemap --method susie --out coloc")?;
    project.compare_tables("coloc/coloc.tsv", &["expected/coloc.tsv"], COLOC_COLUMNS)
}

#[test]
fn analyze_reads_stored_sets_and_components() -> Result<()> {
    let project = copy_fixtures()?;
    project.check_signal_counts()?;
    project.run_locuskit("analyze sharing results/cafeh --out sharing")?;
    let columns = "question group term estimate n1";
    project.compare_tables("sharing/findings.tsv", &["expected/findings.tsv"], columns)
}

#[test]
fn view_prints_the_stored_numbers() -> Result<()> {
    let project = copy_fixtures()?;
    project.check_views()?;
    for gene in (1..=12).map(|number| format!("GENE{number}")) {
        let actual = project.run_locuskit(&format!("view results {gene} --out figure.svg"))?;
        let expected = project.read_text(&format!("expected/view.{gene}.txt"))?;
        // The rows of its tables are indented. Their wording may change, but not their numbers.
        let has_digit = |text: &&str| text.contains(|c: char| c.is_ascii_digit());
        let rows =
            expected.lines().filter(|line| line.starts_with("  ") && !line.contains("Study"));
        let rows = Vec::from_iter(rows);
        assert!(rows.len() >= 3, "{expected}");
        for row in rows {
            let cells = Vec::from_iter(row.split_whitespace().filter(has_digit));
            assert!(contains_row(&actual, &cells), "{cells:?} is not in\n{actual}");
        }
    }
    Ok(())
}

#[test]
fn report_opens_the_run_and_each_step() -> Result<()> {
    copy_fixtures()?.check_reports()
}

#[test]
fn merge_returns_the_values_that_shards_stored() -> Result<()> {
    let project = copy_fixtures()?;
    for (shards, table, columns) in [
        ("shards/finemap1 shards/finemap2", "variants.parquet", FIT_COLUMNS),
        ("shards/run", "finemap/variants.parquet", FIT_COLUMNS),
        ("shards/cafeh", "variants.parquet", FIT_COLUMNS),
        ("shards/reweight", "variants.parquet", FIT_COLUMNS),
        ("shards/coloc", "coloc.tsv", COLOC_COLUMNS),
        ("shards/score", "scores.tsv", "v g ems"),
    ] {
        let merged = shards.replace([' ', '/'], "-");
        project.run_locuskit(&format!("merge {shards} --out {merged}"))?;
        let expected = Vec::from_iter(shards.split(' ').map(|shard| format!("{shard}/{table}")));
        let expected = Vec::from_iter(expected.iter().map(String::as_str));
        project.compare_tables(&format!("{merged}/{table}"), &expected, columns)?;
    }
    Ok(())
}

//! Opens a project's results, as a release stored them, through the command.
//!
//! `tests/command/released.rs` and `cargo xtask check released` both include this file. Each check
//! compares with stored values, and none refits a model.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use locuskit_io::output::{Record, read_records};

/// The relative tolerance. Text tables have six significant digits, and Parquet ones hold `f32`.
const TOLERANCE: f64 = 1e-4;
const FIT_STEPS: [&str; 3] = ["finemap", "reweight", "cafeh"];

/// A writable copy of a directory with `data/`, `results/`, `pairs.tsv` and `scores/`.
pub struct ReleasedProject {
    directory: tempfile::TempDir,
    binary: PathBuf,
}

impl ReleasedProject {
    pub fn copy_from(stored: &Path, binary: &Path) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        copy_directory(stored, directory.path()).with_context(|| stored.display().to_string())?;
        Ok(Self { directory, binary: binary.into() })
    }

    pub fn run_locuskit(&self, arguments: &str) -> Result<String> {
        let mut command = Command::new(&self.binary);
        let output = command.args(arguments.split(' ')).current_dir(&self.directory).output()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "locuskit {arguments}: {}\n{stderr}", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn read_text(&self, name: &str) -> Result<String> {
        fs::read_to_string(self.directory.path().join(name)).context(name.to_owned())
    }

    /// An empty table is an error, since a comparison with it could not fail.
    pub fn read_table(&self, name: &str) -> Result<Vec<Record>> {
        let rows = read_records(&self.directory.path().join(name))?;
        ensure!(!rows.is_empty(), "{name} has no rows");
        Ok(rows)
    }

    /// Requires the rows of the `expected` tables, in their order and with equal `columns`.
    pub fn compare_tables(&self, actual: &str, expected: &[&str], columns: &str) -> Result<()> {
        let actual_rows = self.read_table(actual)?;
        let expected_rows = expected.iter().map(|name| self.read_table(name));
        let expected_rows = expected_rows.collect::<Result<Vec<_>>>()?.concat();
        let (actual_count, expected_count) = (actual_rows.len(), expected_rows.len());
        ensure!(
            actual_count == expected_count,
            "{actual} has {actual_count} rows; expected {expected_count}"
        );
        for (actual_row, expected_row) in actual_rows.iter().zip(&expected_rows) {
            for column in columns.split(' ') {
                ensure!(
                    actual_row[column] == expected_row[column]
                        || is_close(actual_row.number(column), expected_row.number(column)),
                    "{actual}: {column} is {}; expected {expected_row:?}",
                    actual_row[column]
                );
            }
        }
        Ok(())
    }

    /// `ems score` with the stored `model` gives the stored `scores`.
    pub fn check_ems_scores(&self, model: &str, scores: &str) -> Result<()> {
        self.run_locuskit(&format!(
            "ems score pairs.tsv --window 50000 --tissue liver --project data/project.toml --tsv \
             --model {model} --out new-{scores}"
        ))?;
        let expected = format!("{scores}/scores.tsv");
        self.compare_tables(
            &format!("new-{expected}"),
            &[&expected],
            "v g rf_score_raw ems ems_normalized",
        )
    }

    /// `reweight` of the stored fits by the stored scores gives the stored PIPs and sets.
    pub fn check_reweighted_pips(&self) -> Result<()> {
        self.run_locuskit(
            "reweight results/finemap --prior results/ems/scores.parquet --out reweight",
        )?;
        for table in ["credible_sets.tsv", "variants.parquet"] {
            self.compare_tables(
                &format!("reweight/{table}"),
                &[&format!("results/reweight/{table}")],
                "locus study variant_id chrom pos ref alt pip cs",
            )?;
        }
        Ok(())
    }

    /// `coloc` of each step's stored fits gives the largest product of their stored PIPs.
    pub fn check_clpp(&self) -> Result<()> {
        for step in FIT_STEPS {
            let mut pips = BTreeMap::<_, BTreeMap<_, _>>::new();
            for row in self.read_table(&format!("results/{step}/variants.parquet"))? {
                let fit = pips.entry([row["locus"].clone(), row["study"].clone()]).or_default();
                fit.insert(row["variant_id"].clone(), row.number("pip"));
            }
            self.run_locuskit(&format!("coloc results/{step} --method clpp --out clpp-{step}"))?;
            let rows = self.read_table(&format!("clpp-{step}/coloc.tsv"))?;
            ensure!(
                rows.iter().any(|row| row.number("clpp") > 0.5),
                "{step}: no CLPP is above 0.5"
            );
            for row in rows {
                let [first, second] = ["study1", "study2"].map(|study| {
                    pips.get(&[row["locus"].clone(), row[study].clone()])
                        .cloned()
                        .unwrap_or_default()
                });
                let products = first.iter().filter_map(|(id, pip)| Some(pip * second.get(id)?));
                let expected = products.fold(0.0, f64::max);
                ensure!(
                    is_close(row.number("clpp"), expected),
                    "{step}: {row:?}; expected {expected}"
                );
            }
        }
        Ok(())
    }

    /// `analyze` counts the stored credible sets of each QTL study.
    pub fn check_signal_counts(&self) -> Result<()> {
        for step in ["finemap", "reweight"] {
            self.run_locuskit(&format!(
                "analyze heterogeneity results/{step} --out counts-{step}"
            ))?;
            let counts = self.read_table(&format!("counts-{step}/counts.tsv"))?;
            let fits = self.read_table(&format!("results/{step}/loci.tsv"))?;
            for fit in fits.iter().filter(|fit| fit["kind"] == "qtl") {
                let is_same_fit =
                    |row: &&Record| ["locus", "study"].iter().all(|&key| row[key] == fit[key]);
                let count = counts.iter().find(is_same_fit).map_or("0", |row| &row["n_signals"]);
                ensure!(count == fit["n_sets"], "{step}: {count} signals were counted for {fit:?}");
            }
        }
        Ok(())
    }

    /// `view` draws the stored plots, and lists each stored set of size 1 with its study.
    pub fn check_views(&self) -> Result<()> {
        for step in FIT_STEPS {
            let members = self.read_table(&format!("results/{step}/credible_sets.tsv"))?;
            for locus in members.chunk_by(|a, b| a["locus"] == b["locus"]) {
                let id = &locus[0]["locus"];
                let summary =
                    self.run_locuskit(&format!("view results/{step} {id} --out figure.svg"))?;
                for set in locus.chunk_by(|a, b| a["study"] == b["study"] && a["cs"] == b["cs"]) {
                    let [member] = set else { continue };
                    let cells = ["study", "cs", "variant_id"].map(|column| member[column].as_str());
                    ensure!(
                        contains_row(&summary, &cells),
                        "{step}: {cells:?} is not in\n{summary}"
                    );
                }
            }
        }
        let gene = &self.read_table("results/coloc/genes.tsv")?[0]["gene"];
        for (figure, label) in
            [("region", "H3K27ac"), ("comparison", "trait"), ("activity", "liver"), ("ld", "trait")]
        {
            self.run_locuskit(&format!("view results {gene} --figure {figure} --out figure.svg"))?;
            ensure!(
                self.read_text("figure.svg")?.contains(label),
                "the {figure} figure lacks {label}"
            );
        }
        Ok(())
    }

    /// `report` opens the run and each step, and its first page lists every gene.
    pub fn check_reports(&self) -> Result<()> {
        let fits = self.read_table("results/finemap/loci.tsv")?;
        for step in ["", "finemap", "reweight", "cafeh", "coloc", "ems"] {
            self.run_locuskit(&format!("report results/{step} --out report-{step}"))?;
            let page = self.read_text(&format!("report-{step}/index.html"))?;
            let column = if step == "ems" { "study" } else { "gene" };
            for fit in fits.iter().filter(|fit| fit["kind"] == "qtl") {
                ensure!(
                    page.contains(&fit[column]),
                    "the report of results/{step} lacks {}",
                    fit[column]
                );
            }
        }
        Ok(())
    }
}

/// Whether some line of `text` has `cells` among its words, in that order.
pub fn contains_row(text: &str, cells: &[&str]) -> bool {
    text.lines().any(|line| {
        let mut words = line.split_whitespace();
        cells.iter().all(|cell| words.any(|word| word == *cell))
    })
}

fn is_close(actual: f64, expected: f64) -> bool {
    (actual - expected).abs() <= TOLERANCE * expected.abs()
}

/// Copies contents without permissions, since the source may be read-only.
fn copy_directory(source: &Path, destination: &Path) -> Result<()> {
    fs::create_dir_all(destination)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let target = destination.join(entry.file_name());
        if entry.path().is_dir() {
            copy_directory(&entry.path(), &target)?;
        } else {
            fs::write(target, fs::read(entry.path())?)?;
        }
    }
    Ok(())
}

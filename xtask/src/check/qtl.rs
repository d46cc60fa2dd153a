//! QTL mapping on permuted expression, and beside tensorQTL.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use locuskit_io::input;
use locuskit_io::output::{Record, read_records};
use locuskit_qtl::{Discoveries, QtlSettings};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::finemap::GEUVADIS_INPUTS;
use crate::context::{Context, run_command};

const CHR22_PHENOTYPES: &str = "data/geuvadis/genes.50percent.chr22.bed.gz";
const CHR18_DIRECTORY: &str = "data/geuvadis_chr18";
/// tensorQTL's permutations, in each of two seeds.
const PEER_PERMUTATIONS: usize = 1_000;
/// Nominal statistics are compared for one gene in this many.
const NOMINAL_GENE_STEP: usize = 10;
const TOLERANCE: f64 = 1e-4;

fn read_lines(context: &Context, name: &str) -> Result<Vec<String>> {
    Ok(input::open(&context.shared_path(name))?.lines().collect::<io::Result<_>>()?)
}

/// With each gene's values shuffled, `p_beta` is uniform and almost no gene is called.
pub fn check_permuted_expression(context: &Context) -> Result<()> {
    let (mut lines, mut rng) =
        (read_lines(context, CHR22_PHENOTYPES)?, ChaCha8Rng::seed_from_u64(1));
    for line in &mut lines[1..] {
        let mut cells = Vec::from_iter(line.split('\t'));
        cells[6..].shuffle(&mut rng);
        *line = cells.join("\t");
    }
    fs::write(context.temp_path("permuted.bed"), lines.join("\n") + "\n")?;
    let inputs = GEUVADIS_INPUTS.replace(&format!("@{CHR22_PHENOTYPES}"), "permuted.bed");
    for (label, option) in [("normalised", "--normalize"), ("as given", "")] {
        context.run_locuskit(&format!("qtl {inputs} {option} --no-nominal --out null"))?;
        let rows = read_records(&context.temp_path("null/phenotypes.tsv"))?;
        let mut p_values = Vec::from_iter(rows.iter().map(|row| row.number("p_beta")));
        p_values.retain(|p| !p.is_nan());
        p_values.sort_by(f64::total_cmp);
        let count = p_values.len() as f64;
        let deviations = (0..).zip(&p_values).map(|(rank, p)| {
            f64::max(p - f64::from(rank) / count, f64::from(rank + 1) / count - p)
        });
        let (distance, call_count) = (deviations.fold(0.0, f64::max), list_calls(&rows).len());
        // The 1% critical value of the Kolmogorov-Smirnov test.
        let limit = 1.63 / count.sqrt();
        println!(
            "{label}: {call_count} of {count} genes have q ≤ 0.05; KS distance {distance:.3}, \
             limit {limit:.3}"
        );
        ensure!(call_count <= 2 && distance < limit, "p_beta is not uniform");
    }
    Ok(())
}

/// The loci that `qtl` calls.
pub fn list_calls(rows: &[Record]) -> BTreeSet<String> {
    let significant = rows.iter().filter(|row| row.number("q_value") <= 0.05);
    significant.map(|row| row["locus"].clone()).collect()
}

/// The loci that tensorQTL's p-values call. Its own q-values need R, so ours are applied.
pub fn list_peer_calls(rows: &[Record]) -> BTreeSet<String> {
    let p_values = Vec::from_iter(rows.iter().map(|row| row.number("pval_beta")));
    let q_values = Discoveries::new(&p_values, &QtlSettings::default()).q_values;
    let significant = rows.iter().zip(q_values).filter(|&(_, q)| q <= 0.05);
    significant.map(|(row, _)| row["phenotype_id"].clone()).collect()
}

/// Some genes of GEUVADIS chr18, as files that both programs read.
pub struct Chr18Inputs<'a> {
    context: &'a Context,
    name: &'a str,
}

impl<'a> Chr18Inputs<'a> {
    /// Writes the genes whose index `is_selected` accepts to the file `name`.
    pub fn create(
        context: &'a Context,
        name: &'a str,
        is_selected: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        // tensorQTL does not read a compressed `.pvar`.
        for (source, target) in
            [("pgen", "pgen"), ("psam", "psam"), ("pvar.zst", "pvar")].map(|(source, target)| {
                (format!("{CHR18_DIRECTORY}/chr18.{source}"), format!("chr18.{target}"))
            })
        {
            let mut file = File::create(context.temp_path(&target))?;
            io::copy(&mut input::open(&context.shared_path(&source))?, &mut file)?;
        }
        let lines = read_lines(context, &format!("{CHR18_DIRECTORY}/expression.bed.gz"))?;
        let selected = lines.iter().enumerate().filter(|(i, _)| *i == 0 || is_selected(i - 1));
        fs::write(
            context.temp_path(name),
            String::from_iter(selected.map(|(_, l)| format!("{l}\n"))),
        )?;
        Ok(Self { context, name })
    }

    /// `locuskit qtl` with `options`.
    pub fn create_command(&self, options: &str) -> Result<Command> {
        self.context.create_command(&format!(
            "qtl --genotypes chr18.pgen --phenotypes {} \
             --covariates @{CHR18_DIRECTORY}/covariates.txt {options}",
            self.name
        ))
    }

    /// tensorQTL; with 0 `permutations`, its nominal mode.
    pub fn create_peer_command(
        &self,
        permutations: usize,
        seed: u64,
        out: &str,
    ) -> Result<Command> {
        // pandas-plink holds NumPy at 1.x, which later releases of pyarrow do not support.
        let packages = ["tensorqtl", "pandas-plink", "pgenlib", "pyarrow<19"];
        let mut command = self.context.create_python_command(&packages, "tensorqtl_cis.py")?;
        command.args(["chr18", self.name]);
        command.arg(self.context.shared_path(CHR18_DIRECTORY).join("covariates.txt"));
        command.args([&permutations.to_string(), &seed.to_string(), out]);
        Ok(command)
    }
}

pub fn compare_with_tensorqtl(context: &Context) -> Result<()> {
    compare_nominal_statistics(context)?;
    let inputs = Chr18Inputs::create(context, "all.bed", |_| true)?;
    let run_peer = |seed| -> Result<_> {
        run_command(&mut inputs.create_peer_command(PEER_PERMUTATIONS, seed, "peer.tsv")?)?;
        Ok(read_records(&context.temp_path("peer.tsv"))?)
    };
    let peer_runs = [run_peer(1)?, run_peer(2)?];
    run_command(&mut inputs.create_command("--model published --no-nominal --out all")?)?;
    let rows = read_records(&context.temp_path("all/phenotypes.tsv"))?;
    let by_locus = BTreeMap::from_iter(rows.iter().map(|row| (&row["locus"], row)));
    let (mut same_count, mut tied_count) = (0, 0);
    for expected in &peer_runs[0] {
        let found = by_locus.get(&expected["phenotype_id"]).context("a gene is missing")?;
        let log_ratio = (found.number("p_nominal") / expected.number("pval_nominal")).ln();
        if found["variant_id"] == expected["variant_id"] {
            same_count += 1;
        } else if log_ratio.abs() < TOLERANCE {
            tied_count += 1;
        }
    }
    println!("lead variants of {}: {same_count} the same, {tied_count} tied", rows.len());
    ensure!(same_count + tied_count == rows.len(), "some lead variants differ");

    let (calls, [first, second]) =
        (list_calls(&rows), peer_runs.map(|rows| list_peer_calls(&rows)));
    let between_seeds = first.symmetric_difference(&second).count();
    let differences = [&first, &second].map(|peer| calls.symmetric_difference(peer).count());
    println!(
        "{} eGenes; tensorQTL has {} and {}, which differ in {between_seeds}, and from ours in \
         {differences:?}",
        calls.len(),
        first.len(),
        second.len()
    );
    ensure!(differences[0] + differences[1] <= 2 * between_seeds, "the eGenes differ too much");
    Ok(())
}

fn compare_nominal_statistics(context: &Context) -> Result<()> {
    let inputs = Chr18Inputs::create(context, "some.bed", |index| index % NOMINAL_GENE_STEP == 0)?;
    run_command(&mut inputs.create_peer_command(0, 1, "peer")?)?;
    run_command(&mut inputs.create_command("--model published --out some")?)?;
    let rows = read_records(&context.temp_path("some/nominal.parquet"))?;
    let peer_rows = read_records(&context.temp_path("peer.cis_qtl_pairs.chr18.parquet"))?;
    ensure!(rows.len() == peer_rows.len(), "{} pairs against {}", rows.len(), peer_rows.len());
    for (column, peer_column) in
        [("beta", "slope"), ("se", "slope_se"), ("p_nominal", "pval_nominal")]
    {
        let mut largest = 0.0;
        for (row, expected) in rows.iter().zip(&peer_rows) {
            ensure!(row["variant_id"] == expected["variant_id"], "the pairs are in another order");
            let difference = (row.number(column) - expected.number(peer_column)).abs();
            ensure!(
                difference < TOLERANCE,
                "{column} differs by {difference} at {}",
                row["variant_id"]
            );
            largest = difference.max(largest);
        }
        println!("{column} of {} pairs: largest difference {largest:.1e}", rows.len());
    }
    Ok(())
}

//! SuSiE against susieR's fits, from genotypes and from statistics.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::io::BufRead;

use anyhow::{Result, ensure};
use locuskit_io::output::{Record, read_records};

use crate::context::Context;

pub const GEUVADIS_INPUTS: &str = "--genotypes @data/geuvadis/genotypes.chr22.vcf.gz \
    --phenotypes @data/geuvadis/genes.50percent.chr22.bed.gz \
    --covariates @data/geuvadis/genes.covariates.pc50.txt.gz";
const PIP_TOLERANCE: f64 = 0.02;

pub fn run(context: &Context) -> Result<()> {
    check_genotype_fits(context)?;
    check_statistics_fits(context)
}

/// One locus's PIPs by variant, and its credible sets.
#[derive(Default)]
struct LocusFit {
    pips: BTreeMap<String, f64>,
    sets: BTreeMap<String, BTreeSet<String>>,
}

impl LocusFit {
    fn add_row(&mut self, row: &Record) {
        self.pips.insert(row["variant_id"].clone(), row.number("pip"));
        if !row.number("cs").is_nan() {
            self.sets.entry(row["cs"].clone()).or_default().insert(row["variant_id"].clone());
        }
    }

    /// The largest difference in PIP, and whether the sets are the same.
    fn compare(&self, other: &Self) -> (f64, bool) {
        let get_pip = |fit: &Self, id| fit.pips.get(id).copied().unwrap_or(0.0);
        let ids = self.pips.keys().chain(other.pips.keys());
        let collect_sets = |fit: &Self| fit.sets.values().cloned().collect::<BTreeSet<_>>();
        (
            ids.map(|id| (get_pip(self, id) - get_pip(other, id)).abs()).fold(0.0, f64::max),
            collect_sets(self) == collect_sets(other),
        )
    }
}

fn group_by_locus(rows: &[Record], column: &str) -> BTreeMap<String, LocusFit> {
    let mut fits = BTreeMap::<_, LocusFit>::new();
    for row in rows {
        fits.entry(row[column].clone()).or_default().add_row(row);
    }
    fits
}

fn read_fits(context: &Context, directory: &str) -> Result<BTreeMap<String, LocusFit>> {
    let read = |name| read_records(&context.temp_path(directory).join(name));
    Ok(group_by_locus(&[read("variants.parquet")?, read("credible_sets.tsv")?].concat(), "locus"))
}

fn check_genotype_fits(context: &Context) -> Result<()> {
    let run_finemap = |out: &str, options: &str| {
        context.run_locuskit(&format!(
            "finemap {GEUVADIS_INPUTS} --min-pip 0.001 --out {out} {options}"
        ))?;
        anyhow::Ok(read_records(&context.temp_path(out).join("loci.tsv"))?)
    };
    let fits = read_records(&context.shared_path("expected/susie_geuvadis.fit.tsv"))?;
    let genes = Vec::from_iter(fits.iter().map(|fit| fit["phenotype_id"].as_str())).join(",");
    let published =
        run_finemap("published", &format!("--model published --tolerance 1e-6 --only {genes}"))?;
    let actual = read_fits(context, "published")?;
    let expected = group_by_locus(
        &read_records(&context.shared_path("expected/susie_geuvadis.pip.tsv.gz"))?,
        "phenotype_id",
    );
    let (empty_fit, mut agreeing_count) = (LocusFit::default(), 0);
    for fit in &fits {
        let gene = &fit["phenotype_id"];
        let (pip_difference, same_sets) = actual
            .get(gene)
            .unwrap_or(&empty_fit)
            .compare(expected.get(gene).unwrap_or(&empty_fit));
        let row = published.iter().find(|row| row["locus"] == *gene);
        ensure!(
            row.is_some_and(|row| row["n_variants"] == fit["n_variants"]),
            "{gene}: n_variants differs from susieR's"
        );
        let elbo_difference = row.map_or(f64::NAN, |row| row.number("elbo")) - fit.number("elbo");
        if pip_difference <= PIP_TOLERANCE && same_sets {
            agreeing_count += 1;
        } else {
            println!(
                "{gene}: PIPs differ by {pip_difference:.3}, same sets: {same_sets}; our ELBO minus susieR's is {elbo_difference:+.4}"
            );
        }
    }
    println!(
        "{agreeing_count} of {} genes have susieR's sets, and its PIPs within {PIP_TOLERANCE}",
        fits.len()
    );
    ensure!(agreeing_count > 0 && agreeing_count == fits.len(), "some genes differ from susieR");

    let (tight, default) = (run_finemap("tight", "--tolerance 1e-6")?, run_finemap("default", "")?);
    let [tight, default] =
        [tight, default].map(|loci| loci.iter().map(|row| row.number("n_sets")).sum::<f64>());
    println!("{tight} credible sets at a tolerance of 1e-6, and {default} at the default");
    ensure!((default / tight - 1.0).abs() < 0.03, "the set counts differ by 3% or more");
    Ok(())
}

/// Writes two columns of a whitespace-separated file as a table of z-scores.
fn write_z_scores(
    context: &Context,
    source: &str,
    header_line_count: usize,
    [id, z]: [usize; 2],
) -> Result<()> {
    let mut table = String::from("variant_id\tz\n");
    for line in
        locuskit_io::input::open(&context.shared_path(source))?.lines().skip(header_line_count)
    {
        let line = line?;
        let fields: Vec<&str> = line.split_whitespace().collect();
        writeln!(table, "{}\t{}", fields[id], fields[z])?;
    }
    Ok(fs::write(context.temp_path("z.tsv"), table)?)
}

fn check_statistics_fits(context: &Context) -> Result<()> {
    let rows = read_records(&context.shared_path("expected/susie_rss.tsv"))?;
    ensure!(!rows.is_empty(), "susie_rss.tsv is empty");
    for (case, expected) in group_by_locus(&rows, "case") {
        let inputs = match case.as_str() {
            "CTLA4" => {
                "--sumstats @data/loci/CTLA4/onek1k_cd4_eqtl.tsv.gz --ld @data/loci/CTLA4/onek1k.ld.tsv.gz"
            }
            "LOC284581" => {
                write_z_scores(context, "data/loci/LOC284581/eqtl.z.gz", 0, [0, 1])?;
                "--sumstats z.tsv --ld @data/loci/LOC284581/eqtl.ld.gz"
            }
            _ => {
                write_z_scores(context, "data/loci/lipids_chr4/rs6831256.post.txt.gz", 1, [2, 6])?;
                "--sumstats z.tsv --ld @data/loci/lipids_chr4/rs6831256.ld.txt.gz"
            }
        };
        let n = rows.iter().find(|row| row["case"] == case).map_or(f64::NAN, |row| row.number("n"));
        context.run_locuskit(&format!(
            "finemap {inputs} --n {n} --model published --tolerance 1e-6 --out rss"
        ))?;
        let (pip_difference, same_sets) =
            read_fits(context, "rss")?.into_values().next().unwrap_or_default().compare(&expected);
        println!("{case}: PIPs within {pip_difference:.5} of susie_rss; same sets: {same_sets}");
        ensure!(pip_difference <= PIP_TOLERANCE && same_sets, "{case} differs from susie_rss");
    }
    Ok(())
}

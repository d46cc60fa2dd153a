//! Statistics that do not fit their LD: a small panel, corrupted variants, and real loci.

mod locus;

use std::collections::BTreeMap;
use std::io::BufRead;
use std::ops::AddAssign;

use anyhow::{Context as _, Result, ensure};
use locuskit_io::genotypes::GenotypeSource;
use locuskit_io::output::{Record, read_records};
use locuskit_kernels::ld_qc::estimate_mismatch_in_blocks;
use locuskit_susie::{LdMatrix, LdOrigin, Study, mismatch};
use rayon::prelude::*;

use self::locus::{CORRUPTIONS, MAIN_TRAIT, SimulatedLocus, TRAIT_DESIGNS, TraitTruth};
use crate::context::{Context, run_command};

const LOCUS_COUNT: u64 = 200;
const GENOTYPES: &str = "data/geuvadis/genotypes.chr22.vcf.gz";

/// A way to run the command on a [`SimulatedLocus`]'s files.
struct Configuration {
    name: &'static str,
    arguments: &'static str,
    target: Option<Target>,
}

/// The requirements on the main trait.
#[derive(Clone, Copy)]
struct Target {
    max_false_set_fraction: f64,
    min_power: f64,
}

const fn configure(
    name: &'static str,
    arguments: &'static str,
    target: Option<Target>,
) -> Configuration {
    Configuration { name, arguments, target }
}

const PANEL_TARGET: Option<Target> = Some(Target { max_false_set_fraction: 0.1, min_power: 0.7 });
const IN_SAMPLE_TARGET: Option<Target> =
    Some(Target { max_false_set_fraction: 0.1, min_power: 0.88 });
const CONFIGURATIONS: [Configuration; 9] = [
    configure(
        "panel of 179",
        "finemap --sumstats all.tsv --ld panel.bin --ld-samples 179",
        PANEL_TARGET,
    ),
    configure("panel, size not given", "finemap --sumstats all.tsv --ld panel.bin", PANEL_TARGET),
    configure(
        "in-sample LD, not declared",
        "finemap --sumstats all.tsv --ld study.bin",
        IN_SAMPLE_TARGET,
    ),
    configure(
        "in-sample LD to 2 decimals",
        "finemap --sumstats all.tsv --ld rounded.bin --ld-in-sample",
        IN_SAMPLE_TARGET,
    ),
    configure(
        "panel as genotypes",
        "finemap --sumstats main.tsv --genotypes panel.vcf",
        PANEL_TARGET,
    ),
    configure(
        "panel declared in-sample",
        "finemap --sumstats main.tsv --ld panel.bin --ld-in-sample",
        None,
    ),
    configure(
        "panel of 179, finemap",
        "finemap --sumstats main.tsv --ld panel.bin --ld-samples 179 --method finemap",
        None,
    ),
    configure(
        "panel of 179, caviar",
        "finemap --sumstats main.tsv --ld panel.bin --ld-samples 179 --method caviar",
        None,
    ),
    configure("panel of 179, cafeh", "cafeh project.toml", None),
];

/// Counts over the loci, for one trait and one configuration.
#[derive(Clone, Copy, Default)]
struct Counts {
    loci: usize,
    sets: usize,
    false_sets: usize,
    causal: usize,
    found: usize,
    causal_masked: usize,
    unconverged: usize,
    mismatched: usize,
    corrupted_masked: usize,
    /// Corrupted variants that are not causal and form a credible set of size 1.
    corrupted_singletons: usize,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.loci += other.loci;
        self.sets += other.sets;
        self.false_sets += other.false_sets;
        self.causal += other.causal;
        self.found += other.found;
        self.causal_masked += other.causal_masked;
        self.unconverged += other.unconverged;
        self.mismatched += other.mismatched;
        self.corrupted_masked += other.corrupted_masked;
        self.corrupted_singletons += other.corrupted_singletons;
    }
}

impl Counts {
    fn from_fit(truth: &TraitTruth, locus: &Record, members: &[Record]) -> Self {
        let mut sets = BTreeMap::<&str, Vec<&String>>::new();
        for row in members.iter().filter(|row| row["locus"] == truth.name) {
            sets.entry(&row["cs"]).or_default().push(&row["variant_id"]);
        }
        let is_masked = |id: &&String| locus["discordant"].split(',').any(|masked| masked == *id);
        let is_found = |id: &&String| sets.values().any(|set| set.contains(id));
        let is_singleton_set =
            |id: &&String| !truth.causal.contains(id) && sets.values().any(|set| set[..] == [*id]);
        Self {
            loci: 1,
            sets: sets.len(),
            false_sets: sets
                .values()
                .filter(|set| !set.iter().any(|id| truth.causal.contains(id)))
                .count(),
            causal: truth.causal.len(),
            found: truth.causal.iter().filter(is_found).count(),
            causal_masked: truth.causal.iter().filter(is_masked).count(),
            unconverged: usize::from(locus["reason"] == "no convergence"),
            mismatched: usize::from(locus["ld_verdict"] == "mismatched"),
            corrupted_masked: truth.corrupted.iter().filter(is_masked).count(),
            corrupted_singletons: truth.corrupted.iter().filter(is_singleton_set).count(),
        }
    }
}

fn compute_fraction(count: usize, total: usize) -> f64 {
    count as f64 / total as f64
}

/// Statistics from one half of GEUVADIS, with the other half as the panel.
pub fn check_simulated_loci(context: &Context) -> Result<()> {
    let genotypes = GenotypeSource::open(&context.shared_path(GENOTYPES))?.read(None)?.matrix;
    let count_locus = |seed: u64| {
        let directory = context.temp_path(&format!("ld{seed}"));
        let locus = SimulatedLocus::write(&genotypes, seed, &directory)?;
        let mut locus_counts = Vec::new();
        for (index, configuration) in CONFIGURATIONS.iter().enumerate() {
            let arguments = format!("{} --threads 1 --out out{index}", configuration.arguments);
            run_command(context.create_command(&arguments)?.current_dir(&directory))?;
            let read = |name| read_records(&directory.join(format!("out{index}/{name}")));
            let members = read("credible_sets.tsv")?;
            for row in read("loci.tsv")? {
                let truth = locus.traits.iter().find(|truth| truth.name == row["locus"]);
                let truth = truth.context("a locus that was not simulated")?;
                locus_counts.push(((index, truth.name), Counts::from_fit(truth, &row, &members)));
            }
        }
        std::fs::remove_dir_all(directory)?;
        Ok(locus_counts)
    };
    let mut totals = BTreeMap::<_, Counts>::new();
    for locus_counts in
        (0..LOCUS_COUNT).into_par_iter().map(count_locus).collect::<Result<Vec<_>>>()?
    {
        for (key, counts) in locus_counts {
            *totals.entry(key).or_default() += counts;
        }
    }

    let mut missed = Vec::new();
    for (index, configuration) in CONFIGURATIONS.iter().enumerate() {
        println!("{}", configuration.name);
        let get_counts = |name| Some((name, *totals.get(&(index, name))?));
        // The other configurations' inputs hold the main trait only.
        let has_all_traits = configuration.arguments.contains("all.tsv");
        for name in TRAIT_DESIGNS
            .iter()
            .map(|design| design.name)
            .filter(|&name| has_all_traits || name == MAIN_TRAIT)
        {
            let locus_count = get_counts(name).map_or(0, |(_, counts)| counts.loci as u64);
            ensure!(
                locus_count == LOCUS_COUNT,
                "{name} was fitted at {locus_count} of {LOCUS_COUNT} loci"
            );
        }
        for corruption in CORRUPTIONS.iter().filter(|_| has_all_traits) {
            ensure!(get_counts(corruption.name).is_some(), "{} was not fitted", corruption.name);
        }
        for (name, counts) in TRAIT_DESIGNS.iter().filter_map(|design| get_counts(design.name)) {
            let Counts { causal, causal_masked, unconverged, mismatched, .. } = counts;
            let (false_sets, found) = (
                compute_fraction(counts.false_sets, counts.sets),
                compute_fraction(counts.found, causal),
            );
            println!(
                "  {name:<22}{:5.1}% of sets false, {:5.1}% of {causal} causal found, {causal_masked} \
                 masked; {unconverged} unconverged, {mismatched} mismatched",
                100.0 * false_sets,
                100.0 * found,
            );
            let Some(target) = configuration.target else { continue };
            if name == MAIN_TRAIT
                && !(false_sets <= target.max_false_set_fraction && found >= target.min_power)
                || compute_fraction(causal_masked, causal) > 0.01
            {
                missed.push(format!("{}: {name}", configuration.name));
            }
        }
        for (corruption, (name, counts)) in
            CORRUPTIONS.iter().filter_map(|c| Some((c, get_counts(c.name)?)))
        {
            let Counts { loci, corrupted_masked, corrupted_singletons, .. } = counts;
            println!(
                "  {name:<22}{corrupted_masked} of {loci} masked, {corrupted_singletons} a false set of size 1"
            );
            if corruption.has_proxy()
                && (compute_fraction(corrupted_masked, loci) < 0.95
                    || compute_fraction(corrupted_singletons, loci) > 0.01)
            {
                missed.push(format!("{}: {name}", configuration.name));
            }
        }
    }
    ensure!(missed.is_empty(), "targets missed by {}", missed.join("; "));
    Ok(())
}

/// Many real signals, with N = 450,000 against a panel of 358.
pub fn check_height(context: &Context) -> Result<()> {
    let inputs =
        format!("--sumstats @data/gwas/ukb_height.chr22.fastGWA.gz --genotypes @{GENOTYPES}");
    context.run_locuskit(&format!("finemap {inputs} --out height"))?;
    let loci = read_records(&context.temp_path("height/loci.tsv"))?;
    let list_set_counts = || loci.iter().map(|row| row.number("n_sets"));
    let max_set_count = list_set_counts().fold(0.0, f64::max);
    let fails_qc = |row: &&Record| {
        ["no convergence", "correlated one-variant sets"].contains(&&*row["reason"])
            || row["ld_verdict"] == "mismatched"
    };
    let (total, failure_count): (f64, _) =
        (list_set_counts().sum(), loci.iter().filter(fails_qc).count());
    println!(
        "height: {total} sets at {} loci, at most {max_set_count} at one; {failure_count} loci fail QC",
        loci.len()
    );
    ensure!(
        total > 0.0 && max_set_count < 8.0 && failure_count == 0,
        "expected some sets, fewer than 8 at each locus, and no QC failure"
    );
    Ok(())
}

/// One column of a whitespace-separated file.
fn read_column(
    context: &Context,
    name: &str,
    header_line_count: usize,
    column_index: usize,
) -> Result<Vec<f64>> {
    let lines =
        locuskit_io::input::open(&context.shared_path(name))?.lines().skip(header_line_count);
    lines
        .map(|line| {
            Ok(line?
                .split_whitespace()
                .nth(column_index)
                .context("a line has too few columns")?
                .parse()?)
        })
        .collect()
}

/// The mismatch of three real loci, against `estimate_s_rss`.
pub fn compare_with_susier(context: &Context) -> Result<()> {
    let mut expected = read_records(&context.shared_path("expected/susie_rss.tsv"))?;
    expected.dedup_by(|a, b| a["case"] == b["case"]);
    ensure!(!expected.is_empty(), "susie_rss.tsv is empty");
    for row in expected {
        let read_ld =
            |name: &str| locuskit_io::ld::read(&context.shared_path(&format!("data/loci/{name}")));
        let (z, ld) = match row["case"].as_str() {
            "CTLA4" => {
                let ld = read_ld("CTLA4/onek1k.ld.tsv.gz")?;
                let rows =
                    read_records(&context.shared_path("data/loci/CTLA4/onek1k_cd4_eqtl.tsv.gz"))?;
                let z: BTreeMap<_, _> = rows
                    .iter()
                    .map(|row| (&*row["variant"], row.number("beta") / row.number("se")))
                    .collect();
                (ld.variants.iter().flatten().map(|variant| z[variant.id.as_str()]).collect(), ld)
            }
            "LOC284581" => (
                read_column(context, "data/loci/LOC284581/eqtl.z.gz", 0, 1)?,
                read_ld("LOC284581/eqtl.ld.gz")?,
            ),
            _ => (
                read_column(context, "data/loci/lipids_chr4/rs6831256.post.txt.gz", 1, 6)?,
                read_ld("lipids_chr4/rs6831256.ld.txt.gz")?,
            ),
        };
        let ld = LdMatrix::new(ld.r)?;
        let study = Study { z: &z, n: Some(row.number("n")), ld: &ld, origin: LdOrigin::InSample };
        let (single_block_s, blockwise_s) =
            (estimate_mismatch_in_blocks(&study, z.len())?, mismatch(&study)?);
        let expected_s = row.number("mismatch_s");
        println!(
            "{}: s is {expected_s:.6} in susieR, {single_block_s:.6} as one block, {blockwise_s:.6} in blocks",
            row["case"]
        );
        ensure!(
            (single_block_s / expected_s - 1.0).abs() < 0.01
                && (blockwise_s - expected_s).abs() < 0.005,
            "s differs from susieR's"
        );
    }
    Ok(())
}

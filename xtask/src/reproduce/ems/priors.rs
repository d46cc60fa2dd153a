//! What the EMS changes as a prior: PIPs, credible sets and the genes that are picked.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context as _, Result};
use locuskit_io::output::{Record, read_records};
use locuskit_pipeline::results::FineMapped;
use locuskit_report::chart::{Chart, Panel, Series};

use super::super::claims::Claim;
use super::super::score::compute_median_size;
use super::Chain;
use crate::context::run_command;

/// Each prior's name and directory, its recipe, and its options for `reweight`.
const PRIORS: [(&str, &str, &str); 3] = [
    ("default-ems", "default", ""),
    ("published-ems", "published", ""),
    ("published-capped", "published", "--max-ratio 100"),
];
/// The largest set in each bin of sizes.
const SET_SIZE_BINS: [(usize, &str); 5] =
    [(1, "1"), (2, "2"), (5, "3–5"), (10, "6–10"), (usize::MAX, "more")];

/// A gene and a variant, by their IDs.
type Pair = (String, String);

/// A simulated cohort's causal variants.
pub struct Truth {
    eqtls: HashSet<Pair>,
    /// The IDs of the GWAS's causal variants that are some gene's eQTL.
    shared: HashSet<String>,
}

impl Truth {
    pub fn read(cohort: &Path) -> Result<Self> {
        let rows = read_records(&cohort.join("truth.tsv"))?;
        let pair = |row: &Record| (row["locus"].clone(), row["variant_id"].clone());
        let (gwas, eqtls): (Vec<&Record>, _) = rows.iter().partition(|row| row["study"] == "trait");
        let eqtls: HashSet<Pair> = eqtls.into_iter().map(pair).collect();
        let variants = gwas.into_iter().map(|row| row["variant_id"].clone());
        let shared = variants.filter(|id| eqtls.iter().any(|eqtl| eqtl.1 == *id)).collect();
        Ok(Self { eqtls, shared })
    }
}

/// The QTL study's fine-mapping under one prior.
struct PriorFit {
    name: &'static str,
    /// The pairs with a PIP above 0.9.
    calls: HashSet<Pair>,
    sets: Vec<Vec<Pair>>,
}

impl PriorFit {
    fn from_results(name: &'static str, results: &FineMapped, study: &str) -> Self {
        let mut fits = Self { name, calls: HashSet::new(), sets: Vec::new() };
        for record in results.records.iter().filter(|record| record.study == study) {
            let pair =
                |&j: &u32| (record.locus.id.clone(), results.catalogue[j as usize].id.to_string());
            fits.calls.extend(record.pips.iter().filter(|row| row.1 > 0.9).map(|row| pair(&row.0)));
            fits.sets
                .extend(record.signals.iter().map(|signal| signal.set.iter().map(pair).collect()));
        }
        fits
    }
}

pub fn evaluate(chain: &Chain<'_>, truth: Option<&Truth>) -> Result<Vec<Claim>> {
    let uniform = FineMapped::read(&chain.directory.join("uniform"))?;
    let mut fits = vec![PriorFit::from_results("uniform", &uniform, &chain.study)];
    for (name, recipe, options) in PRIORS {
        let arguments = format!(
            "reweight uniform --prior {recipe}/scores.parquet {options} --out {name} --study"
        );
        run_command(chain.create_command(&arguments)?.arg(&chain.study))?;
        fits.push(PriorFit::from_results(
            name,
            &FineMapped::read(&chain.directory.join(name))?,
            &chain.study,
        ));
    }
    let mut claims = evaluate_reweighting(chain, &fits, truth)?;
    if chain.project.studies.iter().any(|study| study.sumstats.is_some()) {
        claims.extend(evaluate_prioritisation(chain, &uniform, truth)?);
    }
    Ok(claims)
}

fn evaluate_reweighting(
    chain: &Chain<'_>,
    fits: &[PriorFit],
    truth: Option<&Truth>,
) -> Result<Vec<Claim>> {
    let columns =
        "prior calls kept new false_calls false_new sets false_sets median_size mean_size";
    let (mut table, mut claims) =
        (chain.experiment.create_table("reweighting", columns)?, Vec::new());
    let uniform_calls = &fits[0].calls;
    let mut calls =
        Panel::new("Pairs above PIP 0.9").horizontal().categories(fits.iter().map(|fit| fit.name));
    let mut set_sizes = Panel::new("Credible sets")
        .x("Variants")
        .y("Sets")
        .categories(SET_SIZE_BINS.map(|bin| bin.1));
    for PriorFit { name, calls, sets } in fits {
        let new: Vec<&Pair> = calls.difference(uniform_calls).collect();
        let count_false = |pairs: Vec<&Pair>| {
            truth.map(|t| pairs.iter().filter(|p| !t.eqtls.contains(p)).count())
        };
        let (false_calls, false_new) =
            (count_false(calls.iter().collect()), count_false(new.clone()));
        let false_sets = truth
            .map(|t| sets.iter().filter(|set| !set.iter().any(|p| t.eqtls.contains(p))).count());
        let lengths: Vec<usize> = sets.iter().map(Vec::len).collect();
        let mean = lengths.iter().sum::<usize>() as f64 / sets.len() as f64;
        let (kept, median_size) = (calls.len() - new.len(), compute_median_size(&lengths));
        table.row(&[
            name,
            &calls.len(),
            &kept,
            &new.len(),
            &false_calls,
            &false_new,
            &sets.len(),
            &false_sets,
            &median_size,
            &mean,
        ])?;
        let detail =
            false_new.map_or(String::new(), |false_count| format!(" ({false_count} false)"));
        println!(
            "{name:17} {kept} pairs stay above PIP 0.9 and {} are new{detail}; median set {median_size}",
            new.len()
        );

        let count_up_to =
            |max_size: usize| lengths.iter().filter(|&&length| length <= max_size).count() as f64;
        let count_in_bin = |bin: usize| {
            count_up_to(SET_SIZE_BINS[bin].0)
                - bin.checked_sub(1).map_or(0.0, |b| count_up_to(SET_SIZE_BINS[b].0))
        };
        set_sizes =
            set_sizes.series(Series::bars(*name, (0..SET_SIZE_BINS.len()).map(count_in_bin)));
        if *name == PRIORS[0].0 {
            let text = "the default prior puts more pairs above PIP 0.9";
            claims.push(Claim::require_greater(
                text,
                calls.len() as f64,
                uniform_calls.len() as f64,
            ));
            let text = "at most 10% of its new calls are false";
            claims.extend(false_new.map(|false_count| {
                Claim::require_at_most(text, false_count as f64, new.len() as f64, 0.1)
            }));
        }
    }
    table.finish()?;
    calls = calls.series(Series::bars("", fits.iter().map(|fit| fit.calls.len() as f64)));
    chain
        .experiment
        .write_chart("reweighting", Chart::new([calls, set_sizes]).panel_size(420, 290))?;
    Ok(claims)
}

/// The paper's rule for picking a gene. With a truth, a pick is correct if a causal variant that the
/// gene shares with the GWAS is in the region's credible set.
fn evaluate_prioritisation(
    chain: &Chain<'_>,
    uniform: &FineMapped,
    truth: Option<&Truth>,
) -> Result<Vec<Claim>> {
    let genes = chain.project.genes.as_ref().context("the project has no gene models")?;
    let mut methods = Vec::new();
    for (name, ..) in &PRIORS[..2] {
        let arguments =
            format!("coloc uniform --method clpp --reweighted {name} --out {name}-genes --genes");
        run_command(chain.create_command(&arguments)?.arg(genes))?;
        let regions = read_records(&chain.directory.join(format!("{name}-genes/regions.tsv")))?;
        if methods.is_empty() {
            methods.push(("nearest gene", "nearest_gene", regions.clone()));
            methods.push(("uniform", "gene", regions.clone()));
        }
        methods.push((name, "gene_ems", regions));
    }
    let correct_genes = truth.map(|truth| map_correct_genes(uniform, &chain.study, truth));
    let mut table = chain
        .experiment
        .create_table("prioritisation", "prior regions picked correct precision recall")?;
    let (mut panel, mut correct_counts) = (Panel::new("Genes picked for GWAS signals"), Vec::new());
    panel =
        panel.categories(["Picked", "Correct"].into_iter().take(1 + usize::from(truth.is_some())));
    for (name, column, regions) in &methods {
        let picked: Vec<&Record> = regions.iter().filter(|row| row[*column] != "NA").collect();
        let correct = correct_genes.as_ref().map(|correct_genes| {
            let pairs =
                picked.iter().map(|row| (row[*column].clone(), row["lead_variant"].clone()));
            pairs.filter_map(|pair| correct_genes.get(&pair)).collect::<HashSet<_>>().len() as f64
        });
        let precision = correct.map(|correct| correct / picked.len() as f64);
        let recall = correct.zip(truth).map(|(correct, truth)| correct / truth.shared.len() as f64);
        table.row(&[name, &regions.len(), &picked.len(), &correct, &precision, &recall])?;
        let detail = correct.map_or(String::new(), |correct| format!(", {correct} correctly"));
        println!("{name:17} picks a gene in {} of {} regions{detail}", picked.len(), regions.len());
        panel = panel.series(Series::bars(*name, [picked.len() as f64].into_iter().chain(correct)));
        correct_counts.push(correct);
    }
    table.finish()?;
    chain.experiment.write_chart("prioritisation", Chart::new([panel]).panel_size(460, 290))?;
    let text = "the default prior picks no fewer correct genes than the uniform one";
    Ok(correct_counts[2]
        .zip(correct_counts[1])
        .map(|(ems, uniform)| Claim {
            holds: ems >= uniform,
            ..Claim::require_greater(text, ems, uniform)
        })
        .into_iter()
        .collect())
}

/// From a gene's symbol and any variant of a GWAS set, to the gene's eQTL in that set.
fn map_correct_genes(results: &FineMapped, qtl: &str, truth: &Truth) -> HashMap<Pair, u32> {
    let loci = results.records.iter().map(|record| &record.locus);
    let symbols: HashMap<&String, &String> =
        loci.filter_map(|l| Some((&l.id, l.name.as_ref()?))).collect();
    let (id, mut correct_genes) =
        (|&j: &u32| results.catalogue[j as usize].id.as_str(), HashMap::new());
    let gwas_records = results.records.iter().filter(|record| record.study != qtl);
    for set in gwas_records.flat_map(|record| &record.signals).map(|signal| &signal.set) {
        for signal in set.iter().filter(|j| truth.shared.contains(id(j))) {
            let eqtls = truth.eqtls.iter().filter(|eqtl| eqtl.1 == id(signal));
            for &symbol in eqtls.filter_map(|eqtl| symbols.get(&eqtl.0)) {
                correct_genes
                    .extend(set.iter().map(|j| ((symbol.clone(), id(j).to_owned()), *signal)));
            }
        }
    }
    correct_genes
}

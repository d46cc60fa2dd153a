//! The default joint model on GEUVADIS and height: a known colocalization, and none under permutation.

use std::fs;
use std::io::Read;

use anyhow::{Context as _, Result, ensure};
use locuskit_io::output::{Record, read_records};
use locuskit_io::project::Project;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::context::Context;

const CBX6: &str = "ENSG00000183741.7";
const GENE_COUNT: usize = 608;

pub fn run(context: &Context) -> Result<()> {
    context.run_locuskit("cafeh @geuvadis.toml --out joint")?;
    let pairs = read_records(&context.temp_path("joint/coloc.tsv"))?;
    let loci = read_records(&context.temp_path("joint/loci.tsv"))?;
    let fitted_count =
        loci.iter().filter(|row| row["study"] == "LCL" && row["status"] == "ok").count();
    let cbx6_p_any =
        pairs.iter().find(|row| row["locus"] == CBX6).context("no CBX6")?.number("p_any");
    println!(
        "{fitted_count} genes fitted; {} share with height; CBX6 p_any {cbx6_p_any:.3}",
        count_shared_pairs(&pairs)
    );
    ensure!(fitted_count == GENE_COUNT, "not all {GENE_COUNT} genes were fitted");
    ensure!(cbx6_p_any > 0.8, "CBX6 should have a p_any above 0.8");

    write_permuted_project(context)?;
    context.run_locuskit("cafeh permuted.toml --out permuted")?;
    let pairs = read_records(&context.temp_path("permuted/coloc.tsv"))?;
    let max_p_any = pairs.iter().map(|row| row.number("p_any")).fold(0.0, f64::max);
    println!("permuted: the largest p_any of {} genes is {max_p_any:.3}", pairs.len());
    ensure!(pairs.len() > GENE_COUNT / 2, "too few permuted genes were fitted");
    ensure!(count_shared_pairs(&pairs) == 0, "a permuted gene has p_any above 0.9");
    Ok(())
}

/// The pairs with `p_any` above 0.9.
fn count_shared_pairs(pairs: &[Record]) -> usize {
    pairs.iter().filter(|row| row.number("p_any") > 0.9).count()
}

/// The project with the sample IDs of its expression and covariates permuted.
fn write_permuted_project(context: &Context) -> Result<()> {
    let project = Project::read(&context.shared_path("geuvadis.toml"))?;
    let [expression, height] = &project.studies[..] else { anyhow::bail!("expected two studies") };
    let phenotypes = expression.phenotypes.as_ref().context("no phenotypes")?;
    let covariates = expression.covariates.as_ref().context("no covariates")?;

    let samples = locuskit_io::phenotypes::read(phenotypes)?.samples;
    let mut permuted_samples = samples.clone();
    permuted_samples.shuffle(&mut ChaCha8Rng::seed_from_u64(1));
    let rename = |column| {
        samples
            .iter()
            .position(|id| id == column)
            .map_or(column, |index| permuted_samples[index].as_str())
    };
    let mut texts = [String::new(), String::new()];
    for (path, text) in [phenotypes, covariates].into_iter().zip(&mut texts) {
        locuskit_io::input::open(path)?.read_to_string(text)?;
    }
    for (name, text) in ["expression.bed", "covariates.txt"].into_iter().zip(&texts) {
        let (header, body) = text.split_once('\n').context("no header")?;
        let separator = if header.contains('\t') { "\t" } else { " " };
        let header: Vec<&str> = header.split(separator).map(rename).collect();
        fs::write(context.temp_path(name), format!("{}\n{body}", header.join(separator)))?;
    }
    let genotypes = project.genotypes.as_ref().context("no genotypes")?;
    let statistics = height.sumstats.as_ref().context("no statistics")?;
    let text = format!(
        "genotypes = {genotypes:?}\n\
         [[study]]\nname = \"LCL\"\nphenotypes = \"expression.bed\"\n\
         covariates = \"covariates.txt\"\nnormalize = true\n\
         [[study]]\nname = \"height\"\nsumstats = {statistics:?}\n"
    );
    Ok(fs::write(context.temp_path("permuted.toml"), text)?)
}

//! Inputs that disagree in their names or builds, repeat samples, or reach the command unusually.

mod builds;
mod names;
#[cfg(unix)]
mod process;
mod samples;

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::support::Scratch;

const SAMPLE_COUNT: usize = 200;
const VARIANT_COUNT: usize = 60;
const CAUSAL_INDEX: usize = 30;
const START: usize = 1_000_000;

/// Independent variants, and a trait with one causal variant.
struct Region {
    /// Variants × samples.
    calls: Vec<Vec<usize>>,
    values: Vec<f64>,
    rng: ChaCha8Rng,
}

impl Region {
    fn new() -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut draw_calls = |_| Vec::from_iter((0..SAMPLE_COUNT).map(|_| rng.random_range(0..3)));
        let calls = Vec::from_iter((0..VARIANT_COUNT).map(&mut draw_calls));
        let mut region = Self { calls, values: Vec::new(), rng };
        region.values = region.draw_noise();
        for (value, &call) in region.values.iter_mut().zip(&region.calls[CAUSAL_INDEX]) {
            *value += call as f64;
        }
        region
    }

    fn draw_noise(&mut self) -> Vec<f64> {
        (0..SAMPLE_COUNT).map(|_| self.rng.sample::<f64, _>(StandardNormal)).collect()
    }

    /// Irregular, as real positions are.
    fn get_pos(start: usize, index: usize) -> usize {
        start + 1_000 * index + index.pow(3) % 997
    }

    fn format_samples() -> String {
        (0..SAMPLE_COUNT).map(|sample| format!("\tS{sample}")).collect()
    }

    /// A VCF with the variants at each chromosome and start of `sites`.
    fn format_vcf(&self, header: &str, sites: &[(&str, usize)]) -> String {
        let columns = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".replace(' ', "\t");
        let mut text =
            format!("##fileformat=VCFv4.2\n{header}{columns}{}\n", Self::format_samples());
        for &(chrom, start) in sites {
            for (index, calls) in self.calls.iter().enumerate() {
                let calls =
                    String::from_iter(calls.iter().map(|&call| ["\t0/0", "\t0/1", "\t1/1"][call]));
                let pos = Self::get_pos(start, index);
                writeln!(text, "{chrom}\t{pos}\trs{index}\tA\tG\t.\t.\t.\tGT{calls}").unwrap();
            }
        }
        text
    }

    /// The trait's statistics at each chromosome and start of `sites`.
    fn format_statistics(&self, sites: &[(&str, usize)]) -> String {
        let mut text = "chrom pos ref alt beta se n\n".to_owned();
        for &(chrom, start) in sites {
            for (index, calls) in self.calls.iter().enumerate() {
                let mean = calls.iter().sum::<usize>() as f64 / SAMPLE_COUNT as f64;
                let centred = || calls.iter().map(|&call| call as f64 - mean);
                let square: f64 = centred().map(|x| x * x).sum();
                let beta = centred().zip(&self.values).map(|(x, y)| x * y).sum::<f64>() / square;
                let (pos, se) = (Self::get_pos(start, index), 1.3 / square.sqrt());
                writeln!(text, "{chrom} {pos} A G {beta} {se} {SAMPLE_COUNT}").unwrap();
            }
        }
        text
    }

    fn format_phenotypes(chrom: &str, rows: &[Vec<f64>]) -> String {
        let mut text = format!("#chr\tstart\tend\tid{}\n", Self::format_samples());
        for (index, values) in rows.iter().enumerate() {
            let values = String::from_iter(values.iter().map(|value| format!("\t{value}")));
            writeln!(text, "{chrom}\t{}\t{START}\tG{index}{values}", START - 1).unwrap();
        }
        text
    }
}

/// The positions in the credible sets of the results `out`.
fn list_set_positions(scratch: &Scratch) -> Vec<usize> {
    scratch.table("out/credible_sets.tsv").iter().map(|row| row.number("pos") as usize).collect()
}

#[track_caller]
fn assert_contains(text: &str, fragments: &[&str]) {
    assert!(fragments.iter().all(|fragment| text.contains(fragment)), "{text}");
}

#[test]
fn regional_gwas_keeps_the_loci_of_a_genome_wide_one() {
    let (scratch, region) = (Scratch::new(), Region::new());
    let sites = [("1", START), ("2", START), ("3", START)];
    scratch.write("g.vcf", region.format_vcf("", &sites));
    scratch.write("genome.txt", region.format_statistics(&sites));
    scratch.write("region.txt", region.format_statistics(&sites[1..2]));
    let study = |name| format!("[[study]]\nname = '{name}'\nsumstats = '{name}.txt'\n");
    scratch.write("p.toml", format!("genotypes = 'g.vcf'\n{}{}", study("genome"), study("region")));
    scratch.run("finemap p.toml --out out");
    let fits = scratch.table("out/loci.tsv");
    let fits = Vec::from_iter(fits.iter().map(|row| format!("{} {}", row["chrom"], row["study"])));
    assert_eq!(fits, ["1 genome", "2 genome", "2 region", "3 genome"]);
}

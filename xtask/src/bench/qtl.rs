//! `qtl` against tensorQTL, both as whole processes on one thread, and its memory on a longer genome.

use anyhow::Result;
use locuskit_io::output::read_records;

use crate::check::qtl::{Chr18Inputs, list_calls, list_peer_calls};
use crate::context::Context;
use crate::usage::measure_command;

/// The consecutive genes of GEUVADIS chr18 that both programs map.
const GENES: std::ops::Range<usize> = 99..139;
const PERMUTATIONS: usize = 10_000;

pub fn run(context: &Context) -> Result<()> {
    let inputs = Chr18Inputs::create(context, "genes.bed", |index| GENES.contains(&index))?;
    let peer = measure_command(&mut inputs.create_peer_command(PERMUTATIONS, 1, "peer.tsv")?)?;
    let peer_calls = list_peer_calls(&read_records(&context.temp_path("peer.tsv"))?);
    println!(
        "tensorQTL, {} genes, {PERMUTATIONS} permutations: {:.1} CPU s, {:.0} MB, {} eGenes",
        GENES.len(),
        peer.cpu_seconds,
        peer.peak_megabytes,
        peer_calls.len()
    );
    for option in
        ["--model published --permutations 10000", "--permutations 10000", "--model published", ""]
    {
        let usage = measure_command(
            &mut inputs.create_command(&format!("{option} --threads 1 --out qtl"))?,
        )?;
        let calls = list_calls(&read_records(&context.temp_path("qtl/phenotypes.tsv"))?);
        println!(
            "locuskit qtl {option}: {:.2} CPU s, {:.0}× tensorQTL, {:.0} MB; {} calls differ",
            usage.cpu_seconds,
            peer.cpu_seconds / usage.cpu_seconds,
            usage.peak_megabytes,
            calls.symmetric_difference(&peer_calls).count()
        );
    }
    for chromosomes in [2, 20] {
        let (genes, data) = (100 * chromosomes, format!("data{chromosomes}"));
        context.run_locuskit(&format!(
            "simulate --genes {genes} --chromosomes {chromosomes} --tissues 1 --out {data}"
        ))?;
        let arguments = format!("qtl {data}/project.toml --threads 1 --out qtl");
        let usage = measure_command(&mut context.create_command(&arguments)?)?;
        println!("{genes} genes on {chromosomes} chromosomes: {:.0} MB", usage.peak_megabytes);
    }
    Ok(())
}

//! `finemap` as a whole process against susieR's fit alone, and the whole chain, on GEUVADIS.

use std::fs;

use anyhow::Result;
use locuskit_io::output::read_records;

use crate::check::finemap::GEUVADIS_INPUTS;
use crate::context::{Context, run_command};
use crate::usage::measure_min_seconds;

/// susieR fits one gene in this many, and its time is scaled by the variant count.
const PEER_GENE_STEP: usize = 6;

pub fn run(context: &Context) -> Result<()> {
    let files = GEUVADIS_INPUTS.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    let mut peer = context.create_r_command("susie.R")?;
    peer.args(files.map(|name| context.shared_path(name))).arg(PEER_GENE_STEP.to_string());
    fs::write(context.temp_path("susie.tsv"), run_command(&mut peer)?)?;
    let fits = read_records(&context.temp_path("susie.tsv"))?;
    let [seconds, variants] = ["seconds", "variants"]
        .map(|column| fits.iter().map(|fit| fit.number(column)).sum::<f64>());

    let time_command = |arguments: String| {
        let mut command = context.create_command(&arguments)?;
        measure_min_seconds(5, || run_command(&mut command))
    };
    let finemap =
        |options: &str| time_command(format!("finemap {GEUVADIS_INPUTS} --out finemap {options}"));
    let (one_thread, two_threads) = (finemap("--threads 1")?, finemap("--threads 2")?);
    let loci = read_records(&context.temp_path("finemap/loci.tsv"))?;
    let peer_seconds =
        seconds / variants * loci.iter().map(|locus| locus.number("n_variants")).sum::<f64>();
    println!(
        "susieR {}, fit alone: {seconds:.1} s for {} genes, so {peer_seconds:.0} s for {}",
        fits[0]["version"],
        fits.len(),
        loci.len()
    );
    println!(
        "locuskit finemap, whole process, one thread: {one_thread:.3} s, {:.0}× susieR",
        peer_seconds / one_thread
    );
    println!("two threads: {two_threads:.3} s, {:.2}× one", one_thread / two_threads);
    println!(
        "locuskit run, two threads: {:.1} s",
        time_command("run @geuvadis.toml --threads 2 --out run".into())?
    );
    Ok(())
}

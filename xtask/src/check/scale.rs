//! The cost of wide inputs: disk, memory, the number of GWAS, and the serial share of `run`.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write as _};

use anyhow::{Result, ensure};
use locuskit_io::output::read_records;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::signals::{compute_z, format_site};
use crate::context::Context;
use crate::usage::{Usage, count_bytes, measure_command, monitor_command};

const STATISTICS_HEADER: &str = "chrom\tpos\tref\talt\tbeta\tse\tmaf\tn";

pub fn check_results_size(context: &Context) -> Result<()> {
    let megabytes = count_bytes(&super::chain::run_on_geuvadis(context)?) as f64 / 1e6;
    println!("The results of GEUVADIS take {megabytes:.1} MB");
    ensure!(megabytes <= 55.0, "expected at most 55 MB");
    Ok(())
}

fn measure(context: &Context, arguments: &str) -> Result<Usage> {
    measure_command(&mut context.create_command(arguments)?)
}

/// One locus of 5,000 variants against a GWAS of half a million rows, and one of five million.
pub fn check_single_locus(context: &Context) -> Result<()> {
    const PEAK: usize = 250_000;
    let write_rows = |name: &str, indices: std::ops::Range<usize>, stream| {
        let mut file = BufWriter::new(File::create(context.temp_path(name))?);
        writeln!(file, "{STATISTICS_HEADER}")?;
        for index in indices {
            let beta = 0.005 * compute_z(index, PEAK, stream);
            writeln!(file, "{}\t{beta:.7}\t0.005\t0.3\t100000", format_site(index))?;
        }
        file.flush()
    };
    write_rows("locus.tsv", PEAK - 2_500..PEAK + 2_500, 1)?;
    let mut peaks = Vec::new();
    for row_count in [500_000, 5_000_000] {
        write_rows("gwas.tsv", 0..row_count, 0)?;
        let usage = measure(context, "coloc locus.tsv gwas.tsv --threads 2 --out out")?;
        let h4 = read_records(&context.temp_path("out/coloc.tsv"))?[0].number("h4");
        println!("{row_count} rows: {:.0} MB, H4 = {h4}", usage.peak_megabytes);
        ensure!(h4 > 0.9, "expected H4 above 0.9");
        peaks.push(usage.peak_megabytes);
    }
    ensure!(peaks[1] < 1.5 * peaks[0], "expected ten times the rows in under 1.5 times the memory");
    Ok(())
}

/// 400 LD matrices of 1,000 variants, which are 1.6 GB together: as one directory, and as a study
/// for each.
pub fn check_ld_matrices(context: &Context) -> Result<()> {
    const VARIANT_COUNT: usize = 1_000;
    const REGION_SPACING: usize = 10_000;
    let compute_r = |i: usize, j: usize| 0.8_f32.powi(i.abs_diff(j) as i32);
    let header = format!(
        "{{'descr': '<f4', 'fortran_order': False, 'shape': ({VARIANT_COUNT}, {VARIANT_COUNT}), }}"
    );
    let mut npy = [b"\x93NUMPY\x01\0\x76\0", format!("{header:117}\n").as_bytes()].concat();
    for index in 0..VARIANT_COUNT * VARIANT_COUNT {
        npy.extend(compute_r(index / VARIANT_COUNT, index % VARIANT_COUNT).to_le_bytes());
    }
    fs::write(context.temp_path("matrix.npy"), npy)?;
    fs::create_dir(context.temp_path("ld"))?;
    let (mut project, mut all_rows) = (String::new(), String::new());
    for region in 0..400 {
        let (mut rows, mut ids) = (String::new(), String::new());
        for offset in 0..VARIANT_COUNT {
            let site = format_site(region * REGION_SPACING + offset);
            let beta = 0.05 * compute_r(offset, VARIANT_COUNT / 2);
            writeln!(rows, "{site}\t{beta:.7}\t0.005\t0.3\t100000")?;
            writeln!(ids, "{}", site.replace('\t', "_"))?;
        }
        let matrix = format!("ld/{region}.npy");
        fs::hard_link(context.temp_path("matrix.npy"), context.temp_path(&matrix))?;
        fs::write(context.temp_path(&format!("{matrix}.vars")), ids)?;
        let statistics = format!("{region}.tsv");
        fs::write(context.temp_path(&statistics), format!("{STATISTICS_HEADER}\n{rows}"))?;
        writeln!(project, "[[study]]\nname = 'g{region}'\nsumstats = '{statistics}'")?;
        writeln!(project, "ld = '{matrix}'\nld_in_sample = true")?;
        all_rows += &rows;
    }
    fs::write(context.temp_path("project.toml"), project)?;
    fs::write(context.temp_path("gwas.tsv"), format!("{STATISTICS_HEADER}\n{all_rows}"))?;
    for (name, inputs) in
        [("directory", "--sumstats gwas.tsv --ld ld --ld-in-sample"), ("studies", "project.toml")]
    {
        let usage =
            measure(context, &format!("finemap {inputs} --shard 1/100 --threads 2 --out {name}"))?;
        let set_count = read_records(&context.temp_path(name).join("credible_sets.tsv"))?.len();
        println!("{name}: {:.0} MB, {set_count} credible sets", usage.peak_megabytes);
        ensure!(set_count == 4 && usage.peak_megabytes < 400.0, "expected 4 sets in under 400 MB");
    }
    Ok(())
}

/// The genotypes of a PLINK 1 file without missing calls, centred and scaled to unit norm.
fn read_standardised_genotypes(bed: &[u8], sample_count: usize) -> Vec<Vec<f64>> {
    let standardise = |bytes: &[u8]| {
        let get_call =
            |i: usize| [2.0, 0.0, 1.0, 0.0][usize::from(bytes[i / 4] >> (i % 4 * 2) & 3)];
        let mean = (0..sample_count).map(get_call).sum::<f64>() / sample_count as f64;
        let centred = (0..sample_count).map(|i| get_call(i) - mean);
        let norm = centred.clone().map(|x| x * x).sum::<f64>().sqrt();
        centred.map(|x| x / norm).collect()
    };
    bed[3..].chunks(sample_count.div_ceil(4)).map(standardise).collect()
}

/// `run` on 12 genes in two tissues, with 10 and with 100 independent GWAS of one signal each.
pub fn check_gwas_count(context: &Context) -> Result<()> {
    const SAMPLE_COUNT: usize = 400;
    context.run_locuskit(&format!(
        "simulate --genes 12 --tissues 2 --samples {SAMPLE_COUNT} --out ."
    ))?;
    let read_text = |name| fs::read_to_string(context.temp_path(name));
    let (variants, mut project) = (read_text("genotypes.bim")?, read_text("project.toml")?);
    let genotypes =
        read_standardised_genotypes(&fs::read(context.temp_path("genotypes.bed"))?, SAMPLE_COUNT);
    let (mut rng, mut seconds) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
    for count in 2..=100 {
        // Noise of variance 1, and a z-score of 8 at the causal variant.
        let causal = &genotypes[rng.random_range(0..genotypes.len())];
        let values =
            Vec::from_iter(causal.iter().map(|x| 8.0 * x + rng.random_range(-1.732..1.732)));
        let mut rows = "chrom\tpos\tref\talt\tbeta\tse\tn\n".to_owned();
        for (line, calls) in variants.lines().zip(&genotypes) {
            let fields = Vec::from_iter(line.split('\t'));
            let site = [0, 3, 5, 4].map(|index| fields[index]).join("\t");
            let z: f64 = calls.iter().zip(&values).map(|(x, y)| x * y).sum();
            writeln!(rows, "{site}\t{:.6}\t0.01\t20000", 0.01 * z)?;
        }
        fs::write(context.temp_path(&format!("trait{count}.tsv")), rows)?;
        writeln!(
            project,
            "[[study]]\nname = 'trait{count}'\nsumstats = 'trait{count}.tsv'\nsdy = 1"
        )?;
        if [10, 100].contains(&count) {
            fs::write(context.temp_path("project.toml"), &project)?;
            let usage = measure(context, "run project.toml --threads 1 --out out")?;
            println!("{count} GWAS: {:.1} CPU s", usage.cpu_seconds);
            seconds.push(usage.cpu_seconds);
        }
    }
    ensure!(seconds[1] <= 12.0 * seconds[0], "expected at most 12 times the time");
    Ok(())
}

/// The share of the CPU time of `run` on GEUVADIS during which at most one of 16 threads is
/// runnable. A thread that waits for a core counts as runnable, so 16 cores are not needed.
pub fn check_serial_share(context: &Context) -> Result<()> {
    let mut command = context.create_command("run @geuvadis.toml --threads 16 --out out")?;
    let (mut serial_seconds, mut previous_seconds) = (0.0, 0.0);
    let usage = monitor_command(&mut command, |sample| {
        if sample.runnable_thread_count <= 1 {
            serial_seconds += sample.cpu_seconds - previous_seconds;
        }
        previous_seconds = sample.cpu_seconds;
    })?;
    let percent = 100.0 * serial_seconds / usage.cpu_seconds;
    println!(
        "{serial_seconds:.2} of {:.1} CPU s are serial: {percent:.1}%. The results take {:.1} MB",
        usage.cpu_seconds,
        count_bytes(&context.temp_path("out")) as f64 / 1e6,
    );
    ensure!(percent < 3.0, "expected under 3%");
    Ok(())
}

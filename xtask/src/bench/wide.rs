//! Every step on cohorts of different shapes, against the time that `check` takes to read them.

use std::fmt::Write as _;
use std::fs;

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::context::{Context, run_command};
use crate::usage::measure_min_seconds;

const DOSAGES: &str = "dosages";
/// Each cohort's options. The first is the one that the others vary.
const COHORTS: [(&str, &str); 8] = [
    ("usual", "--genes 100 --variants 2000"),
    ("one locus", "--genes 1 --variants 2000 --causal 2"),
    ("2,000 loci", "--genes 2000 --variants 300"),
    ("60 samples", "--genes 100 --variants 2000 --samples 60"),
    ("10,000 samples", "--genes 20 --variants 2000 --samples 10000"),
    (DOSAGES, "--genes 100 --variants 2000 --format vcf"),
    ("no signal", "--genes 100 --variants 2000 --causal 0"),
    ("strong", "--genes 100 --variants 2000 --causal 3,5 --effect 1,2"),
];
/// Later steps read what earlier ones wrote.
const STEPS: [(&str, &str); 20] = [
    ("check", "check c/project.toml"),
    ("finemap", "finemap c/project.toml --out fm"),
    ("finemap --shard 1/1", "finemap c/project.toml --shard 1/1 --out shard"),
    ("merge", "merge shard --out merged"),
    ("finemap --method finemap", "finemap c/project.toml --method finemap --out search"),
    ("finemap --method caviar", "finemap c/project.toml --method caviar --out caviar"),
    ("ems train", "ems train fm --project c/project.toml --out ems"),
    ("ems evaluate", "ems evaluate fm --model ems --project c/project.toml --out evaluation"),
    (
        "ems score",
        "ems score ems/scores.parquet --model ems --tissue liver --project c/project.toml --out scores",
    ),
    ("reweight", "reweight fm --prior ems/scores.parquet --out reweighted"),
    ("cafeh", "cafeh c/project.toml --out joint"),
    ("cafeh --model published", "cafeh c/project.toml --model published --out published"),
    ("coloc --method abf", "coloc c/project.toml --method abf --out abf"),
    ("coloc --method susie", "coloc c/project.toml --method susie --out signals"),
    ("coloc --method ecaviar", "coloc c/project.toml --method ecaviar --out ecaviar"),
    ("meta", "meta c/project.toml --out meta"),
    ("run", "run c/project.toml --out all"),
    ("report", "report all --out page"),
    ("view", "view all GENE1 --out figure.svg"),
    ("analyze heterogeneity", "analyze heterogeneity joint --out counts"),
];

pub fn run(context: &Context) -> Result<()> {
    let mut rows = STEPS.map(|(step, _)| format!("| `{step}` |"));
    for (name, options) in COHORTS {
        let directory = context.temp_path(name);
        fs::create_dir(&directory)?;
        let run_step = |arguments: &str| {
            let mut command = context.create_command(&format!("{arguments} --threads 1"))?;
            run_command(command.current_dir(&directory))
        };
        run_step(&format!("simulate {options} --seed 77 --out c"))?;
        if name == DOSAGES {
            let path = directory.join("c/genotypes.vcf");
            fs::write(&path, convert_to_dosages(&fs::read_to_string(&path)?)?)?;
        }
        for (row, (step, arguments)) in rows.iter_mut().zip(STEPS) {
            match measure_min_seconds(1, || run_step(arguments)) {
                Ok(seconds) => write!(row, " {seconds:.2} |")?,
                // A cohort with no signal, for one, has no prior to learn.
                Err(error) => {
                    eprintln!("{name}, {step}: {error}");
                    write!(row, " – |")?;
                }
            }
        }
        eprintln!("Timed: {name}");
        fs::remove_dir_all(directory)?;
    }
    println!("Seconds on one thread, for three tissues and a GWAS\n");
    println!("| | {} |", COHORTS.map(|cohort| cohort.0).join(" | "));
    println!("|---|{}\n{}", "--:|".repeat(COHORTS.len()), rows.join("\n"));
    Ok(())
}

/// The same VCF with uniform noise added to each call, as a dosage.
fn convert_to_dosages(vcf: &str) -> Result<String> {
    let (mut rng, mut text) = (ChaCha8Rng::seed_from_u64(1), String::new());
    for line in vcf.lines() {
        let Some((site, calls)) = line.split_once("\tGT\t") else {
            writeln!(text, "{line}")?;
            continue;
        };
        write!(text, "{site}\tDS")?;
        for call in calls.split('\t') {
            let dosage = call.matches('1').count() as f64 + rng.random_range(-0.1..0.1);
            write!(text, "\t{:.3}", dosage.clamp(0.0, 2.0))?;
        }
        text.push('\n');
    }
    Ok(text)
}

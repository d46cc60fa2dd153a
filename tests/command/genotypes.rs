//! `locuskit finemap` on the same genotypes in each format, and on damaged ones.

use std::fs;
use std::path::Path;

use locuskit_io::genotypes::GenotypeSource;

use crate::support::Scratch;

/// The reader tests' genotypes, and a phenotype on each chromosome with one causal variant.
fn create_study() -> (Scratch, [String; 2]) {
    let scratch = Scratch::new();
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../io/tests/samples/genotypes");
    for file in fs::read_dir(samples).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), scratch.path(file.file_name().to_str().unwrap())).unwrap();
    }
    let source = GenotypeSource::open(&scratch.path("calls.vcf.gz")).unwrap();
    let cohort = source.read(None).unwrap();
    let mut bed = format!("#chr\tstart\tend\tid\t{}\n", source.samples().join("\t"));
    let causal = ["1", "2"].map(|chrom| {
        let dosages =
            |index| (0..601).map(|sample| cohort.matrix.row(index).get(sample)).collect::<Vec<_>>();
        let is_common = |&index: &usize| {
            cohort.variants[index].chrom.as_str() == chrom
                && (200.0..1_000.0).contains(&dosages(index).iter().sum::<f32>())
        };
        let index = (0..cohort.variants.len()).find(is_common).unwrap();
        bed += &format!("chr{chrom}\t299999\t300000\tgene{chrom}");
        for (sample, dosage) in dosages(index).into_iter().enumerate() {
            bed += &format!("\t{}", dosage + (sample as f32).sin());
        }
        bed += "\n";
        cohort.variants[index].id.to_string()
    });
    scratch.write("expression.bed", bed);
    (scratch, causal)
}

fn format_command(genotypes: &str, out: &str) -> String {
    format!("finemap --genotypes {genotypes} --phenotypes expression.bed --out {out}")
}

#[test]
fn every_format_gives_the_same_credible_sets() {
    let (scratch, causal) = create_study();
    scratch.run(&format_command("calls.vcf.gz", "vcf"));
    let sets = scratch.table("vcf/credible_sets.tsv");
    assert!(causal.iter().all(|id| sets.iter().any(|row| row["variant_id"] == **id)));

    let text =
        std::io::read_to_string(locuskit_io::input::open(&scratch.path("calls.vcf.gz")).unwrap())
            .unwrap();
    for (chrom, other) in [("1", "2\t"), ("2", "1\t")] {
        let lines = text.split_inclusive('\n').filter(|line| !line.starts_with(other));
        scratch.write(&format!("split.chr{chrom}.vcf"), lines.collect::<String>());
    }
    for name in
        ["calls.bcf", "calls.bed", "calls.pvar", "calls.bgen", "calls", "split.chr{chrom}.vcf"]
    {
        let out = format!("from-{name}");
        scratch.run(&format_command(name, &out));
        assert_eq!(
            scratch.read(&format!("{out}/credible_sets.tsv")),
            scratch.read("vcf/credible_sets.tsv"),
            "{name}"
        );
    }
}

#[test]
fn truncated_genotypes_stop_the_run_and_leave_no_results() {
    let (scratch, _) = create_study();
    for name in ["calls.vcf.gz", "calls.bcf", "calls.bed", "calls.pgen", "calls.bgen"] {
        // Of a bgzip file, this is just the end marker.
        let bytes = fs::read(scratch.path(name)).unwrap();
        scratch.write(name, &bytes[..bytes.len() - 28]);
        let message = scratch.fail(&format_command(name, "out"));
        assert!(message.contains(name) && message.contains("truncated"), "{message}");
        assert!(!scratch.path("out").exists());
    }
}

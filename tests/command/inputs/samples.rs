//! Missing codes and duplicate samples.

use super::*;

const FINEMAP: &str = "finemap --phenotypes y.bed --genotypes g.vcf --out out";

#[test]
fn minus_nine_in_a_phenotype_or_covariate_is_missing() {
    let (scratch, mut region) = (Scratch::new(), Region::new());
    scratch.write("g.vcf", region.format_vcf("", &[("1", START)]));
    let ages = region.draw_noise();
    let [coded, missing] = [-9.0, f64::NAN].map(|code| {
        let mask = |step: usize, sample: usize, value: f64| {
            if sample.is_multiple_of(step) { code } else { value }
        };
        let get_status = |sample: usize| if region.values[sample] > 1.0 { 2.0 } else { 1.0 };
        let statuses = (0..SAMPLE_COUNT).map(|sample| mask(10, sample, get_status(sample)));
        scratch.write("y.bed", Region::format_phenotypes("1", &[statuses.collect()]));
        let row = |sample: usize| format!("S{sample} {}\n", mask(25, sample, 50.0 + ages[sample]));
        scratch.write(
            "c.txt",
            format!("sample age\n{}", String::from_iter((0..SAMPLE_COUNT).map(row))),
        );
        let output = scratch.run(&format!("{FINEMAP} --covariates c.txt"));
        assert_eq!(
            output.matches("-9 is read as a missing value").count(),
            if code.is_nan() { 0 } else { 2 }
        );
        assert_eq!(list_set_positions(&scratch), [Region::get_pos(START, CAUSAL_INDEX)]);
        scratch.read("out/loci.tsv")
    });
    assert_eq!(coded, missing);
}

/// Makes the last `count` samples copies of the first.
fn copy_samples<T: Copy>(values: &mut [T], count: usize) {
    values.copy_within(..count, SAMPLE_COUNT - count);
}

#[test]
fn duplicate_samples_are_reported_and_rejected_if_they_are_many() {
    // The numbers of duplicates and of phenotypes, and the noise between replicates.
    for (count, phenotype_count, noise) in [(100, 1, 5.0), (20, 1, 0.0), (20, 30, 0.1), (1, 1, 0.0)]
    {
        let (scratch, mut region) = (Scratch::new(), Region::new());
        for calls in &mut region.calls {
            copy_samples(calls, count);
        }
        let rows = Vec::from_iter((0..phenotype_count).map(|_| {
            let mut values = region.draw_noise();
            copy_samples(&mut values, count);
            values
                .iter()
                .zip(region.draw_noise())
                .map(|(value, error)| value + noise * error)
                .collect()
        }));
        scratch.write("g.vcf", region.format_vcf("", &[("1", START)]));
        scratch.write("y.bed", Region::format_phenotypes("1", &rows));
        let message = if count == 1 { scratch.run(FINEMAP) } else { scratch.fail(FINEMAP) };
        let example = format!("such as S{} of S0", SAMPLE_COUNT - count);
        assert_contains(
            &message,
            &[&format!("{count} of its 200 samples are duplicates"), &example],
        );
    }
}

#[test]
fn duplicate_samples_are_found_on_a_later_chromosome() {
    let (scratch, mut region) = (Scratch::new(), Region::new());
    let first = region.format_vcf("", &[("1", START)]);
    for calls in &mut region.calls {
        copy_samples(calls, 100);
    }
    let second = region.format_vcf("", &[("2", START)]);
    let is_row = |line: &&str| !line.starts_with('#');
    scratch.write("g.vcf", first + &String::from_iter(second.split_inclusive('\n').filter(is_row)));
    let [first, second] =
        ["1", "2"].map(|chrom| Region::format_phenotypes(chrom, &[region.draw_noise()]));
    let mut cells = Vec::from_iter(second.lines().last().unwrap().split('\t'));
    cells[3] = "other";
    scratch.write("y.bed", first + &cells.join("\t") + "\n");
    assert_contains(&scratch.fail(FINEMAP), &["100 of its 200 samples are duplicates"]);
}

#[test]
fn equal_genotypes_and_tied_phenotypes_are_not_duplicates() {
    for variant_count in 1..8 {
        let (scratch, mut region) = (Scratch::new(), Region::new());
        region.calls.truncate(variant_count);
        let mendelian = region.calls[0].iter().map(|&call| call as f64).collect();
        let rounded = region.draw_noise().iter().map(|value| (10.0 * value).round()).collect();
        scratch.write("g.vcf", region.format_vcf("", &[("1", START)]));
        for rows in [vec![mendelian], vec![rounded], (0..30).map(|_| region.draw_noise()).collect()]
        {
            scratch.write("y.bed", Region::format_phenotypes("1", &rows));
            assert!(!scratch.run(FINEMAP).contains("duplicates"), "{variant_count} variants");
        }
    }
}

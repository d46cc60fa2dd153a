//! `locuskit meta`.

use locuskit_pipeline::demo::CohortParams;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::support::Scratch;

const HEADER: &str = "chrom pos effect_allele other_allele beta se\n";

#[test]
fn effects_are_pooled_on_one_allele() {
    let scratch = Scratch::new();
    scratch.write("a.txt", format!("{HEADER}1 10 G A 0.1 0.1\n1 20 C T 3 0.05\n1 30 C T 0 1\n"));
    scratch.write("b.txt", format!("{HEADER}chr1 10 A G -0.6 0.2\nchr1 20 C T 0 0.05\n"));
    assert!(scratch.run("meta a.txt b.txt --out meta").contains("1 were in only one"));
    let rows = scratch.table("meta/meta.tsv");
    let actual =
        ["alt", "beta_fe", "q", "i2", "tau2", "beta_re"].map(|column| rows[0][column].as_str());
    assert_eq!(actual, ["G", "0.2", "5", "80", "0.1", "0.32"]);
    assert!(rows[1].number("m_a") > 0.999 && rows[1].number("m_b") < 0.001);
    assert!(rows[1]["p_fe"].ends_with("e-393"), "{:?}", rows[1]);

    scratch.write("z.txt", "chrom pos effect_allele other_allele z\n1 10 G A 2\n");
    assert!(scratch.fail("meta a.txt z.txt --out bad").contains("z.txt: has no effects"));
    assert!(scratch.fail("meta a.txt a.txt --out bad").contains("given twice"));
    assert!(scratch.fail("meta a.txt --out bad").contains("two studies"));
    assert!(!scratch.path("bad").exists());
}

#[test]
fn m_values_identify_tissues_with_eqtl() {
    let (scratch, cohort) = Scratch::with_cohort(CohortParams::default().genes(12));
    scratch.write("project.TOML", scratch.read("project.toml"));
    assert!(scratch.fail("meta project.toml --columns beta=B --out bad").contains("for tables"));
    scratch.run("meta project.TOML --out meta");
    let rows = scratch.table("meta/meta.tsv");
    let (mut correct_count, mut total_count) = (0, 0);
    for eqtl in &cohort.truth.eqtls {
        let (gene, variant) = (&cohort.genes[eqtl.gene].id, &cohort.variants[eqtl.variant].id);
        let row =
            rows.iter().find(|row| row["locus"] == *gene && row["variant_id"] == variant).unwrap();
        for (tissue, effect) in cohort.tissues.iter().zip(&eqtl.effects) {
            correct_count +=
                usize::from((row.number(&format!("m_{}", tissue.name)) > 0.5) == (*effect != 0.0));
            total_count += 1;
        }
    }
    assert!(
        total_count >= 15 && correct_count * 10 >= total_count * 8,
        "{correct_count} of {total_count}"
    );
}

/// The fraction of the rows of `meta/meta.tsv` whose p-value in `column` is under 0.05.
fn compute_rejection_rate(scratch: &Scratch, column: &str) -> f64 {
    let rows = scratch.table("meta/meta.tsv");
    rows.iter().filter(|row| row.number(column) < 0.05).count() as f64 / rows.len() as f64
}

#[test]
fn tissues_of_the_same_donors_are_calibrated_under_the_null() {
    let (scratch, cohort) = Scratch::with_cohort(CohortParams::default().genes(30).tissues(1));
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut draw = || rng.sample::<f64, _>(StandardNormal);
    let header = format!("#chr\tstart\tend\tid\t{}\n", cohort.samples.join("\t"));
    let (mut files, mut project) = (vec![header; 3], "genotypes = 'genotypes.vcf'\n".to_owned());
    for gene in &cohort.genes {
        let donors = Vec::from_iter(cohort.samples.iter().map(|_| draw()));
        for text in &mut files {
            let values =
                String::from_iter(donors.iter().map(|donor| format!("\t{}", donor + draw())));
            *text += &format!("{}\t{1}\t{1}\t{2}{values}\n", gene.region.chrom, gene.tss, gene.id);
        }
    }
    for (index, text) in files.iter().enumerate() {
        scratch.write(&format!("t{index}.bed"), text);
        project += &format!("[[study]]\nname = 't{index}'\nphenotypes = 't{index}.bed'\n");
    }
    scratch.write("null.toml", format!("window = 100000\n{project}"));
    scratch.run("finemap null.toml --write-sumstats --out fit");
    // The tissues correlate at 0.5, which doubles the variance of the pooled effect.
    for input in ["null.toml", "fit"] {
        let output = scratch.run(&format!("meta {input} --out meta"));
        assert_eq!(output.contains("correlated errors"), input == "fit", "{output}");
        for column in ["p_fe", "p_q"] {
            let rate = compute_rejection_rate(&scratch, column);
            assert!((0.03..0.07).contains(&rate), "{input}, {column}: {rate}");
        }
        scratch.run(&format!("meta {input} --independent --out meta"));
        assert!(compute_rejection_rate(&scratch, "p_fe") > 0.13);
    }

    scratch.write("t2.bed", &files[0]);
    assert!(
        scratch.fail("meta null.toml --out bad").contains("t0 and t2 have identical statistics")
    );
}

#[test]
fn rounded_copy_of_a_study_with_swapped_alleles_is_rejected() {
    let scratch = Scratch::new();
    let get_beta = |pos: u32| f64::from(pos).sin();
    let original = (1..30).map(|pos| format!("1 {pos} G A {} 0.3\n", get_beta(pos)));
    let copy = (1..30).map(|pos| format!("1 {pos} A G {:.2e} 0.3\n", -get_beta(pos)));
    scratch.write("a.txt", HEADER.to_owned() + &String::from_iter(original));
    scratch.write("b.txt", HEADER.to_owned() + &String::from_iter(copy));
    assert!(scratch.fail("meta a.txt b.txt --out meta").contains("the same study"));
}

#[test]
fn linear_effects_of_a_binary_trait_are_pooled_as_log_odds() {
    // With 10% of cases, a linear model's effects are 0.09 times the log odds ratios.
    let format_study = |factor: f64, offset: f64, names: &str, counts: &str| {
        let se = factor / (2.0 * 20_000.0 * 0.09 * 0.3 * 0.7_f64).sqrt();
        let rows = (1..40).map(|pos| {
            let beta = factor * (0.01 * f64::from(pos) + offset);
            format!("1 {pos} G A {beta} {se} 0.3 {counts}\n")
        });
        format!("{} eaf {names}\n{}", HEADER.trim_end(), String::from_iter(rows))
    };
    let scratch = Scratch::new();
    scratch.write("logistic.txt", format_study(1.0, 0.05, "n_cases n_controls", "2000 18000"));
    scratch.write("linear.txt", format_study(0.09, -0.05, "n", "20000"));
    let output = scratch.run("meta logistic.txt linear.txt --independent --out meta");
    assert!(output.contains("linear is binary") && !output.contains("logistic is"), "{output}");
    for row in scratch.table("meta/meta.tsv") {
        assert!((row.number("beta_fe") - 0.01 * row.number("pos")).abs() < 1e-3, "{row:?}");
    }
}

#[test]
fn same_study_twice_is_a_note_alone_and_an_error_in_a_joint_fit() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(3).tissues(1));
    let project = scratch.read("project.toml");
    for data in
        ["sumstats = 'trait.fastGWA'", "phenotypes = 'liver.expression.bed'\nnormalize = true"]
    {
        scratch.write("twice.toml", format!("{project}[[study]]\nname = 'copy'\n{data}\n"));
        let expected = "and copy have identical data";
        assert!(scratch.run("finemap twice.toml --out fit").contains(expected));
        for step in ["cafeh", "run"] {
            assert!(scratch.fail(&format!("{step} twice.toml --out bad")).contains(expected));
        }
    }
}

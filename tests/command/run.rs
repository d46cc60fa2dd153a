//! `locuskit run`, on a simulated cohort.

use locuskit_pipeline::Project;
use locuskit_pipeline::demo::CohortParams;
use locuskit_pipeline::results::FineMapped;

use crate::support::Scratch;

fn create_cohort() -> Scratch {
    Scratch::with_cohort(CohortParams::default().genes(30).samples(250).tissues(2)).0
}

#[test]
fn every_file_is_the_same_for_any_thread_count() {
    let scratch = create_cohort();
    scratch.run("run project.toml --threads 1 --out one");
    scratch.run("run project.toml --threads 3 --out three");
    let record = scratch.json("one/run.json");
    let files: Vec<&str> =
        record["files"].as_array().unwrap().iter().filter_map(|f| f.as_str()).collect();
    for expected in [
        "finemap/loci.tsv",
        "ems/scores.parquet",
        "reweight/credible_sets.tsv",
        "cafeh/coloc.tsv",
        "coloc/genes.tsv",
    ] {
        assert!(files.contains(&expected), "{expected}");
    }
    scratch.assert_same("one", "three");
}

#[test]
fn stored_results_round_trip_each_locus() {
    let scratch = create_cohort();
    scratch.run("finemap project.toml --write-sumstats --out fm");
    let (stored, pairs) =
        (FineMapped::read(&scratch.path("fm")).unwrap(), scratch.table("fm/sumstats.parquet"));
    let liver: Vec<_> = stored.records.iter().filter(|record| record.study == "liver").collect();
    assert!(liver.iter().any(|record| !record.signals.is_empty()));
    for record in liver {
        let listed =
            record.tested_variants().into_iter().map(|j| stored.catalogue[j as usize].id.as_str());
        let tested =
            pairs.iter().filter(|row| row["study"] == "liver" && row["locus"] == record.locus.id);
        assert!(listed.eq(tested.map(|row| row["variant_id"].as_str())));
        for (effect, set) in record.posterior().signals() {
            assert!((effect.alpha.iter().sum::<f64>() - 1.0).abs() < 1e-4);
            assert!(set.variants.iter().map(|&j| effect.alpha[j]).sum::<f64>() >= 0.95);
        }
    }
}

#[test]
fn run_accepts_one_study_without_annotations() {
    let scratch = create_cohort();
    scratch.write("small.toml", "genotypes = 'genotypes.vcf'\n[[study]]\nname = 'liver'\nphenotypes = 'liver.expression.bed'");
    scratch.run("run small.toml --window 100000 --out out");
    assert_eq!(scratch.table("out/cafeh/loci.tsv").len(), 30);
    assert!(scratch.table("out/coloc/genes.tsv").is_empty());
}

#[test]
fn failed_step_preserves_earlier_results() {
    let scratch = create_cohort();
    scratch.run("run project.toml --out out");
    let before = scratch.read("out/finemap/loci.tsv");
    scratch.write("peaks/broken.bed", "chr1\t10\t20\nchr1\tten\n");
    let message = scratch.fail("run project.toml --window 20000 --out out");
    assert!(message.contains("broken.bed, line 2"), "{message}");
    assert_eq!(scratch.read("out/finemap/loci.tsv"), before);
    assert!(!scratch.path("out/.partial").exists());
}

#[test]
fn missing_project_or_data_file_gets_an_error_that_explains_project_files() {
    let scratch = Scratch::new();
    scratch.write("gwas.tsv", "chrom pos beta se\n1 100 0.5 0.1\n");
    for arguments in ["run project.toml", "run gwas.tsv", "finemap gwas.tsv", "cafeh gwas.tsv"] {
        let message = scratch.fail(&format!("{arguments} --out results"));
        assert!(message.contains("expected a project file"), "{arguments}: {message}");
    }
    scratch.write("project.toml", "genotypes\n");
    let message = scratch.fail("run project.toml --out results");
    assert!(message.starts_with("error: project.toml, line 1"), "{message}");
}

#[test]
fn project_file_in_the_help_is_valid() {
    let scratch = Scratch::new();
    let help = scratch.run("help run");
    scratch.write("project.toml", &help[help.find("genotypes = ").unwrap()..]);
    let project = Project::read(&scratch.path("project.toml")).unwrap();
    let names = Vec::from_iter(project.studies.iter().map(|study| &*study.name));
    assert_eq!(names, ["liver", "height"]);
}

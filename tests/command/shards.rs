//! `--shard` and `merge`.

use std::fs;

use locuskit_pipeline::demo::CohortParams;

use crate::support::Scratch;

fn create_cohort(chromosomes: usize) -> Scratch {
    let params = CohortParams::default().genes(24).samples(200).tissues(2);
    Scratch::with_cohort(params.chromosomes(chromosomes)).0
}

fn run_shards(scratch: &Scratch, job: &str, name: &str) {
    for i in 1..=3 {
        scratch.run(&format!("{job} --shard {i}/3 --out {name}{i}"));
    }
}

/// Runs a job whole into the directory `name`, and in three shards.
#[track_caller]
fn assert_shards_merge(scratch: &Scratch, job: &str, name: &str) {
    scratch.run(&format!("{job} --out {name}"));
    run_shards(scratch, job, name);
    scratch.run(&format!("merge {name}3 {name}1 {name}2 --out {name}.merged"));
    scratch.assert_same(name, &format!("{name}.merged"));
}

#[test]
fn merged_shards_match_single_process_for_every_step() {
    let scratch = create_cohort(2);
    assert_shards_merge(&scratch, "finemap project.toml --write-sumstats", "fm");
    scratch.run("ems train fm --project project.toml --out ems");
    assert_shards_merge(&scratch, "reweight fm --prior ems/scores.parquet", "rw");
    assert_shards_merge(&scratch, "cafeh project.toml --prior ems/scores.parquet", "joint");
    assert_shards_merge(&scratch, "coloc project.toml", "abf");
    assert_shards_merge(&scratch, "coloc project.toml --method clpp", "clpp");
    assert_shards_merge(&scratch, "coloc fm", "own");
    assert_shards_merge(&scratch, "coloc fm/sumstats.parquet trait.fastGWA", "files");
    assert_shards_merge(
        &scratch,
        "ems score trait.fastGWA --model ems --tissue liver --project project.toml",
        "scores",
    );

    // Each locus is in one shard, whose own tables say of it what the whole job's do.
    for (name, table) in
        [("fm", "loci.tsv"), ("rw", "changes.tsv"), ("joint", "coloc.tsv"), ("abf", "coloc.tsv")]
    {
        let shards = [1, 2, 3].map(|i| scratch.table(&format!("{name}{i}/{table}")));
        assert!(shards.iter().all(|rows| !rows.is_empty()), "{name}");
        assert!(shards.concat() == scratch.table(&format!("{name}/{table}")), "{name}");
    }
}

#[test]
fn run_merges_after_one_or_two_rounds() {
    let scratch = create_cohort(4);
    assert_shards_merge(&scratch, "run project.toml", "all");
    assert!(!scratch.path("all1/cafeh").exists());

    scratch.run("merge all1 all2 all3 --learn --out learned");
    run_shards(&scratch, "run project.toml --learned learned", "all");
    assert_eq!(
        [1, 2, 3].map(|i| scratch.table(&format!("all{i}/cafeh/loci.tsv"))).concat(),
        scratch.table("all/cafeh/loci.tsv")
    );
    fs::remove_dir_all(scratch.path("learned")).unwrap();
    // From another directory, with its own paths.
    let mut merge = scratch.command("merge ../all1 ../all2 ../all3 --out ../twice");
    assert!(merge.current_dir(scratch.path("peaks")).output().unwrap().status.success());
    scratch.assert_same("all", "twice");
}

#[test]
fn shards_are_balanced_by_their_variants() {
    let scratch = create_cohort(1);
    run_shards(&scratch, "finemap project.toml", "fm");
    let work = [1, 2, 3].map(|i| {
        scratch
            .table(&format!("fm{i}/loci.tsv"))
            .iter()
            .map(|row| row.number("n_variants"))
            .sum::<f64>()
    });
    assert!(
        work.iter().all(|count| (3.0 * count / work.iter().sum::<f64>() - 1.0).abs() < 0.15),
        "{work:?}"
    );
}

#[test]
fn merge_rejects_missing_repeated_or_mismatched_shards() {
    let scratch = create_cohort(2);
    run_shards(&scratch, "finemap project.toml", "s");
    scratch.run("finemap project.toml --shard 3/3 --seed 2 --out seeded");
    scratch.run("finemap project.toml --shard 3/4 --out quarter");
    let assert_rejected = |shards: &str, reason: &str| {
        let message = scratch.fail(&format!("merge {shards} --out merged"));
        assert!(message.contains(reason) && !scratch.path("merged").exists(), "{message}");
    };
    assert_rejected("s1 s3", "missing: 2");
    assert_rejected("s1 s2 s3 s2", "2/3 is repeated");
    assert_rejected("s1 s2 seeded", "different jobs");
    assert_rejected("s1 s2 quarter", "one of 3");
    assert_rejected("s1 s2 peaks", "no run.json");
    assert_rejected("s1 s2 s3 --learn", "--learn requires");
    assert!(scratch.fail("merge s1 s2 s3 --out s1").contains("one of the shards"));
    assert!(
        scratch.fail("run project.toml --shard 1/3 --learned s1 --out x").contains("is a shard")
    );
    assert!(scratch.fail("finemap project.toml --shard 4/3 --out x").contains("I from 1 to N"));

    let statistics = scratch.read("trait.fastGWA");
    scratch.write("trait.fastGWA", statistics.replacen("\t0.0", "\t0.1", 1));
    assert_rejected("s1 s2 s3", "other inputs");
    scratch.write("trait.fastGWA", statistics);
    fs::remove_dir_all(scratch.path("s2/.checkpoints")).unwrap();
    assert_rejected("s1 s2 s3", ".checkpoints");
}

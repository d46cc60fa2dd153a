//! Scoring under a stored model.

use super::*;

#[test]
fn scoring_gives_the_held_out_scores_their_maximum_and_the_constant_distance() {
    let (scratch, cohort) = train_on_cohort(40, 1);
    let score = |input: &str, options: &str| {
        scratch.run(&format!("ems score {input} --model ems {SOURCES} --out out {options}"));
        scratch.table(if options.contains("--tsv") {
            "out/scores.tsv"
        } else {
            "out/scores.parquet"
        })
    };
    let (held_out, pairs) = (scratch.table("ems/scores.parquet"), score("ems/scores.parquet", ""));
    assert_eq!(held_out.len(), pairs.len());
    for (expected, row) in held_out.iter().zip(&pairs) {
        assert_eq!(
            [&row["v"], &row["g"], &row["ems"]],
            ["variant_id", "locus", "ems"].map(|c| &expected[c])
        );
    }

    write_variants(&scratch, &cohort);
    let all = score("variants.txt", "--window 60000");
    let near = |v: &locuskit_core_types::Variant| {
        cohort
            .genes
            .iter()
            .filter(|g| g.region.chrom == v.chrom && g.tss.abs_diff(v.pos) <= 60_000)
            .count()
    };
    assert_eq!(
        all.len(),
        cohort.variants.iter().map(|variant| near(variant).max(1)).sum::<usize>()
    );
    let best = score("variants.txt", "--window 60000 --max-over-genes");
    let highest = |same: &[Record]| same.iter().map(|row| row.number("ems")).fold(0.0, f64::max);
    let expected: Vec<f64> = all.chunk_by(|a, b| a["v"] == b["v"]).map(highest).collect();
    assert!(best.len() < all.len() && best.iter().map(|row| row.number("ems")).eq(expected));

    let constant = score("variants.txt", "--constant-distance --tsv");
    assert!(
        scratch.read("out/scores.tsv").starts_with("v\tg\trf_score_raw\tems\tems_normalized\n")
    );
    let alone: Vec<_> = best.iter().zip(&constant).filter(|(row, _)| row["g"] == "NA").collect();
    assert!(
        !alone.is_empty()
            && alone.iter().all(|(a, b)| (a.number("ems") / b.number("ems") - 1.0).abs() < 1e-4)
    );
}

#[test]
fn score_rejects_inputs_that_mismatch_model() {
    let (scratch, cohort) = train_on_cohort(30, 2);
    write_variants(&scratch, &cohort);
    let get_error = |input: &str, options: &str| {
        scratch.fail(&format!("ems score {input} --out out {options}"))
    };
    let liver = format!("--model ems/model.ems --tissue liver {SOURCES}");
    assert!(get_error("variants.txt", &format!("--model ems {SOURCES}")).contains("liver, blood"));
    assert!(
        get_error("variants.txt", &format!("{liver} --build GRCh38")).contains("genome build hg19")
    );
    scratch.write("b38.txt", "v\nchr1_100_A_C_b38\n");
    assert!(get_error("b38.txt", &liver).contains("GRCh38"));
    scratch.write("pairs.txt", "v g\nchr1_100_A_C NO_SUCH_GENE\n");
    assert!(get_error("pairs.txt", &liver).contains("NO_SUCH_GENE"));

    let model = std::fs::read(scratch.path("ems/model.ems")).unwrap();
    scratch.write("cut.ems", &model[..model.len() / 2]);
    assert!(get_error("variants.txt", &format!("--model cut.ems {SOURCES}")).contains("damaged"));
    let peaks = format!("peaks/{}.bed", cohort.tracks[0].name);
    scratch.write(&peaks, scratch.read(&peaks).split_once('\n').unwrap().1);
    assert!(
        get_error("variants.txt", &liver)
            .contains("not the annotation that the model was trained on")
    );
    assert!(!scratch.path("out").exists());

    scratch.run("finemap project.toml --prior ems/scores.parquet --out informed");
    assert!(scratch.fail("ems train informed --out circular").contains("a prior already"));
}

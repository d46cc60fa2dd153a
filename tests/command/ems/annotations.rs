//! Each kind of annotation file.

use std::fmt::Write;

use super::*;

/// One track in the form of each kind of file, and the manifest that lists them.
fn write_each_kind(scratch: &Scratch, cohort: &SimulatedCohort) {
    const SHIFT: u32 = 5_000_000;
    let peaks = &cohort.tracks[0].peaks;
    let inside = |v: &locuskit_core_types::Variant| {
        u8::from(peaks.iter().any(|peak| peak.contains(&v.chrom, v.pos)))
    };
    scratch.write(
        "H3K27ac.bed",
        format_lines("", peaks, |p| format!("{}\t{}\t{}", p.chrom, p.start - 1, p.end)),
    );
    scratch.write(
        "old.bed",
        format_lines("", peaks, |p| {
            format!("{}\t{}\t{}", p.chrom, p.start - 1 + SHIFT, p.end + SHIFT)
        }),
    );
    let (mut chain, mut states, size) = (String::new(), String::new(), 200_000_000);
    for variants in cohort.variants.chunk_by(|a, b| a.chrom == b.chrom) {
        let (chrom, end) = (&variants[0].chrom, size + SHIFT);
        writeln!(
            chain,
            "chain 1 {chrom} {end} + {SHIFT} {end} {chrom} {size} + 0 {size} 1\n{size}\n"
        )
        .unwrap();
        let mut start = 0;
        for v in variants {
            writeln!(
                states,
                "{chrom}\t{start}\t{}\t{}",
                v.pos,
                ["Quies", "Enh"][usize::from(inside(v))]
            )
            .unwrap();
            start = v.pos;
        }
    }
    scratch.write("old_to_new.chain", chain);
    scratch.write("states.bed", states);
    let all = &cohort.variants;
    scratch.write(
        "signal.bedGraph",
        format_lines("", all, |v| {
            format!("{}\t{}\t{}\t{}.5", v.chrom, v.pos - 1, v.pos, inside(v))
        }),
    );
    scratch.write(
        "ldsc.annot",
        format_lines("CHR BP SNP CM peak\n", all, |v| {
            format!("{} {} {} 0 {}", v.chrom.canonical_name(), v.pos, v.id, inside(v))
        }),
    );
    scratch.write(
        "keyed.csv",
        format_lines("variant_id,score\n", all, |v| format!("{},{}.25", v.id, inside(v))),
    );
    scratch.write("thin.annot", format_lines("peak\n", all, |v| inside(v).to_string()));
    scratch.write(
        "thin.bim",
        format_lines("", all, |v| {
            format!(
                "{}\t{}\t0\t{}\t{}\t{}",
                v.chrom.canonical_name(),
                v.id,
                v.pos,
                v.alt,
                v.reference
            )
        }),
    );
    scratch.write(
        "manifest.csv",
        "path,name,category,tissue,chain,bim\nH3K27ac.bed,,,liver,,\nold.bed,lifted,peaks,,old_to_new.chain,\n\
         states.bed,,,,,\nsignal.bedGraph,,,,,\nldsc.annot,,baseline,,,\nkeyed.csv,,,,,\nthin.annot,,,,,thin.bim\n",
    );
}

#[test]
fn every_kind_of_annotation_file_gives_the_same_track() {
    let (scratch, cohort) = train_on_cohort(60, 1);
    write_each_kind(&scratch, &cohort);
    scratch.run("ems train fm --manifest manifest.csv --out kinds");
    let rows = scratch.table("kinds/importance.tsv");
    let described: BTreeSet<_> = rows
        .iter()
        .map(|r| format!("{} {} {}", r["feature"], r["category"], r["tissue"]))
        .collect();
    let expected = [
        "H3K27ac histone liver",
        "lifted peaks NA",
        "states:Enh chromatin_state NA",
        "signal signal NA",
        "ldsc:peak baseline NA",
        "keyed:score table NA",
        "thin:peak table NA",
    ];
    assert!(expected.iter().all(|feature| described.contains(*feature)), "{described:?}");

    // The same values under the same name make the same model, so each form can stand in for the BED file.
    let scores_with = |row: &str| {
        scratch.write("one.csv", format!("path,chain,bim\n{row}\n"));
        scratch.run("ems train fm --manifest one.csv --out one");
        scratch.table("one/scores.parquet").iter().map(|row| row["ems"].clone()).collect::<Vec<_>>()
    };
    let direct = scores_with("H3K27ac.bed,,");
    assert!(
        ["old.bed,old_to_new.chain,", "ldsc.annot,,", "thin.annot,,thin.bim"]
            .iter()
            .all(|row| scores_with(row) == direct)
    );
    assert!(scores_with("old.bed,,") != direct);

    scratch.run(&format!("ems evaluate fm --model ems {SOURCES} --out evaluation --compare H3K27ac.bed states.bed signal.bedGraph keyed.csv"));
    let metrics = scratch.table("evaluation/metrics.tsv");
    let auroc =
        |score: &str| metrics.iter().find(|row| row["score"] == score).unwrap().number("auroc");
    assert!(auroc("H3K27ac") > 0.5);
    assert_eq!(["states:Enh", "signal", "keyed:score"].map(auroc), [auroc("H3K27ac"); 3]);
}

#[test]
fn sad_scores_and_bigwig_values_are_matched_to_variants() {
    let scratch = Scratch::new();
    scratch
        .write("sad.h5", include_bytes!("../../../crates/io/tests/samples/annotations/scores.h5"));
    scratch.write(
        "signal.bw",
        include_bytes!("../../../crates/io/tests/samples/annotations/signal.bw"),
    );
    // Both files' values rise with the position. The positive has the alleles the other way round,
    // and lies above three of the four negatives.
    let rows =
        [(102, "A_G", 0), (104, "A_G", 0), (112, "A_G", 0), (113, "G_A", 1), (122, "A_G", 0)];
    let line = |(pos, alleles, pip)| format!("gene chr2_{pos}_{alleles} {pip} {pip}");
    scratch.write("pips.txt", format_lines("locus variant_id pip cs\n", rows, line));
    scratch.run("ems train pips.txt --annotations sad.h5 signal.bw --out ems");
    scratch.run("ems evaluate pips.txt --model ems --compare sad.h5 signal.bw --out evaluation");
    let metrics = scratch.table("evaluation/metrics.tsv");
    let auroc =
        |score: &str| metrics.iter().find(|row| row["score"] == score).unwrap().number("auroc");
    // The bigWig has one value from 111 to 114, and a tie counts half.
    assert_eq!(["sad:id0", "signal"].map(auroc), [0.75, 0.625]);
}

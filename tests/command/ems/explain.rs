//! Explanations of scores.

use super::*;

#[test]
fn explanation_has_the_score_and_the_motif_that_the_variant_makes() {
    let scratch = Scratch::new();
    let flank = "T".repeat(1_000);
    scratch.write("genome.fa", format!(">chr1\n{flank}\nAGAGCAAGTG\n{flank}\n"));
    let row = |base: char| {
        let counts = "AGAGGAAGTG".chars().map(|other| if other == base { "20 " } else { "0 " });
        format!("{base} [ {}]", String::from_iter(counts))
    };
    scratch.write("motifs.jaspar", format_lines(">MA0080 SPI1\n", "ACGT".chars(), row));
    let line =
        |kind| format!("1\tx\t{kind}\t900\t1800\t.\t+\t.\tgene_id \"G\"; transcript_id \"T\";");
    scratch.write("genes.gtf", format_lines("", ["gene", "exon"], line));
    scratch.write("pairs.tsv", "variant_id\nchr1_1005_C_G\nchr1_1005_G_C\nchr1_500_T_A\n");
    let arguments = "pairs.tsv --model builtin --genes genes.gtf --annotations motifs.jaspar";
    assert!(scratch.fail(&format!("ems explain {arguments} --out why")).contains("FASTA"));
    scratch.run(&format!("ems explain {arguments} genome.fa --out why"));
    scratch.run(&format!("ems score {arguments} genome.fa --out scores"));
    let rows = scratch.table("why/explanations.tsv");
    let pairs = Vec::from_iter(rows.chunk_by(|a, b| a["variant_id"] == b["variant_id"]));
    let motifs = Vec::from_iter(pairs.iter().map(|rows| [&rows[0]["makes"], &rows[0]["breaks"]]));
    assert_eq!(motifs, [["SPI1", "NA"], ["NA", "SPI1"], ["NA", "NA"]]);
    assert!(collect_distinct(pairs[0], "feature").contains("exon"));
    for (rows, score) in pairs.iter().zip(scratch.table("scores/scores.parquet")) {
        let product: f64 = rows.iter().map(|row| row.number("factor")).product();
        assert!((product / score.number("ems_normalized") - 1.0).abs() < 0.03);
    }
    assert!(scratch.run("check genome.fa motifs.jaspar").contains("SPI1"));
}

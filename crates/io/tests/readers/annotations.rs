use locuskit_core_types::{Chrom, Strand};
use locuskit_io::Result;
use locuskit_io::annotations::*;

use crate::{assert_error_contains, region, sample, write_temp_directory};

fn read_interval_text(name: &str, text: &str) -> Result<IntervalTrack> {
    read_intervals(&write_temp_directory(&[(name, text.as_bytes())]).path().join(name))
}

#[test]
fn gtf_gff3_and_bed12_give_the_same_gene_parts() {
    use GenePart::*;
    let forward = [
        (Exon, 101, 150),
        (Exon, 301, 400),
        (Coding, 121, 150),
        (Coding, 301, 333),
        (Utr5, 101, 120),
        (Utr3, 334, 400),
        (Intron, 151, 300),
        (SpliceSite, 151, 152),
        (SpliceSite, 299, 300),
        (SpliceRegion, 148, 158),
        (SpliceRegion, 293, 303),
    ];
    let reverse =
        [(Coding, 1051, 1080), (Utr5, 1081, 1100), (Utr5, 1301, 1400), (Utr3, 1001, 1050)];
    let with_region = |(part, start, end)| (part, region("1", start, end));
    for name in ["genes.gtf", "genes.gff3", "genes.bed"] {
        let genes = read_genes(&sample("annotations").join(name)).unwrap();
        let [one, two] = &genes[..] else { panic!("{name} has {} genes", genes.len()) };
        assert_eq!((&*one.id, one.tss, one.strand), ("G1.2", 101, Some(Strand::Forward)));
        assert_eq!((&*two.id, two.tss, &two.region), ("G2", 1400, &region("1", 1001, 1400)));
        assert_eq!(one.parts(), forward.map(with_region), "{name}");
        assert_eq!(two.parts()[2..6], reverse.map(with_region), "{name}");
        if name != "genes.bed" {
            assert_eq!(
                (two.name.as_deref(), one.biotype.as_deref()),
                (Some("TWO"), Some("protein_coding"))
            );
        }
    }
}

#[test]
fn bed_is_zero_based_in_all_dialects() {
    let expected = [region("1", 1, 10), region("2", 100_000, 100_000)];
    assert_eq!(read_intervals(&sample("annotations/peaks.narrowPeak")).unwrap().regions, expected);
    for text in [
        "\u{feff}chr1\t0\t10\r\n\r\n\t\t\r\nchr2\t99999\t1e+05\r\n",
        "\"chrom\",\"chromStart\",\"chromEnd\"\n\"1\",0,10\n,,\n\"2\",99999,100000.0",
        "1\u{a0}\t0.00E+00\t1.0E+01\t\"café\"\n2\t99999\t100000\n",
        "# peaks\nbrowser hide all\n  1   0  10 \n2 99999 100000\n",
        "1;0;10;\"a;b\"\n2;99999;100000;c\n3;NA;NA\n3;5;5\n",
    ] {
        assert_eq!(read_interval_text("a.bed", text).unwrap().regions, expected, "{text:?}");
    }
    assert_eq!(
        read_interval_text("a.bed", "3\tNA\tNA\n3\t5\t5\n3\t5\t6\n").unwrap().dropped.total(),
        2
    );
    assert_error_contains(
        read_interval_text("a.bed", "3\t5\t5\n"),
        "no row is usable: covers no base",
    );
    assert_error_contains(
        read_interval_text("a.bed", "# peaks\r1\t0\t10\r"),
        "carriage return alone",
    );
    assert_error_contains(
        read_interval_text("a.bed", "My peaks\n1\t0\t10\n"),
        "line 1: expected a chromosome",
    );
    assert_error_contains(
        read_interval_text("a.bed", "1\t0\t10\n1\t20\t10\n"),
        "line 2: the start, 20, is after",
    );
    assert_error_contains(
        read_interval_text("a.bed", "1\t1.65E+07\t1.66E+07\n"),
        "non-negative integers",
    );
}

#[test]
fn fourth_column_is_classified_as_states_values_or_names() {
    let states = |names: [&str; 2]| IntervalContent::States {
        names: names.map(String::from).into(),
        state_indices: vec![1, 0, 1],
    };
    assert_eq!(
        read_intervals(&sample("annotations/states.bed")).unwrap().content,
        states(["1_TssA", "9_Quies"])
    );
    let content = |name, gap: u32, labels: [&str; 3]| {
        let lines = (0..)
            .zip(labels)
            .map(|(i, label)| format!("1\t{}\t{}\t{label}\n", 10 * i, 10 * i + 10 - gap));
        read_interval_text(name, &lines.collect::<String>()).unwrap().content
    };
    assert_eq!(content("a.bed", 0, ["7", "2", "7"]), states(["2", "7"]));
    assert_eq!(content("a.bdg", 0, ["7", "2", "7"]), IntervalContent::Values(vec![7.0, 2.0, 7.0]));
    assert_eq!(
        content("a.bed", 0, ["0.5", "0", "0.5"]),
        IntervalContent::Values(vec![0.5, 0.0, 0.5])
    );
    assert_eq!(content("a.bed", 3, ["AluY", "AluJ", "AluY"]), IntervalContent::Presence);
    assert_eq!(content("a.bed", 3, ["1", "2", "3"]), IntervalContent::Presence);
    assert_eq!(content("a.bed", 0, ["peak1", "peak2", "peak3"]), IntervalContent::Presence);
}

#[test]
fn bigwig_reads_each_block_type_with_nan_in_gaps() {
    let track = BigWig::open(&sample("annotations/signal.bw")).unwrap();
    let positions: Vec<u32> = (1..=3_100).rev().collect();
    for name in ["1", "chr2", "3", "4", "5"] {
        let is_covered =
            |pos: u32| !matches!(name, "4" | "5") && pos <= 3_000 && (pos - 1) % 10 < 4;
        for (&pos, value) in
            positions.iter().zip(track.read_positions(&Chrom::new(name), &positions).unwrap())
        {
            let expected = is_covered(pos).then_some(((pos - 1) / 10) as f32 / 4.0);
            assert_eq!(Some(value).filter(|value| !value.is_nan()), expected, "{name}:{pos}");
        }
    }
    let runs = [(region("2", 13, 14), 0.25), (region("2", 21, 21), 0.5)];
    assert_eq!(track.read_region(&region("2", 13, 21)).unwrap(), runs);
}

#[test]
fn chain_lifts_across_gaps_and_strands_and_is_invertible() {
    use Strand::*;
    let chain = Chain::read(&sample("annotations/builds.chain")).unwrap();
    let pieces = [(region("1", 519, 520), Forward), (region("1", 526, 527), Forward)];
    assert_eq!(chain.lift(&region("1", 119, 132)), pieces);
    assert_eq!(chain.lift(&region("1", 121, 130)), []);
    // Bases 50 to 60 from the end of 800 are 741 to 750.
    assert_eq!(chain.lift(&region("1", 290, 302)), [(region("7", 749, 750), Reverse)]);
    assert_eq!(chain.reversed().lift(&region("7", 741, 741)), [(region("1", 310, 310), Reverse)]);
    let truncated =
        write_temp_directory(&[("a.chain", b"chain 9 a 99 + 0 60 b 99 + 0 55 1\n20 10 5\n")]);
    assert_error_contains(Chain::read(&truncated.path().join("a.chain")), "truncated");
}

#[cfg(feature = "hdf5")]
#[test]
fn sad_scores_are_read_by_row_and_column() {
    let scores = SadScores::open(&sample("annotations/scores.h5")).unwrap();
    assert_eq!(
        (&*scores.variants()[29].id, &*scores.variants()[29].key()),
        ("rs29", "chr2_130_A_G")
    );
    assert_eq!(
        (&*scores.target_ids()[11], &*scores.target_labels()[11]),
        ("id11", "DNASE:cell 11")
    );
    let (rows, targets) = ([29, 0, 15, 16, 0], [11, 2, 5]);
    for ((row, column), &score) in scores.read(&rows, &targets).unwrap().indexed_iter() {
        assert_eq!(score, rows[row] as f32 - targets[column] as f32 / 8.0);
    }
}

#[cfg(feature = "hdf5")]
#[test]
fn baskerville_scores_are_read_in_each_layout() {
    let open = |name: &str| SadScores::open(&sample(&format!("annotations/{name}.h5")));
    let format_scores = |scores: &SadScores| {
        format!("{:?}", Vec::from_iter(scores.read(&[0, 1, 2], &[0, 1]).unwrap()))
    };
    let [coverage, distances, pairs] = ["coverage", "distances", "pairs"].map(|n| open(n).unwrap());
    assert_eq!(format_scores(&coverage), "[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]");
    assert_eq!(distances.target_ids(), ["t0", "t1"]);
    assert!(coverage.is_signed() && pairs.is_signed() && !distances.is_signed());
    assert_eq!(format_scores(&pairs), "[-2.0, -8.0, NaN, NaN, 5.0, 6.0]");

    let mut bytes = std::fs::read(sample("annotations/coverage.h5")).unwrap();
    let targets = b"\tidentifier\tdescription\n0\tid0\tRNA:liver\n1\tid1\tDNASE:lung\n";
    let directory = write_temp_directory(&[("scores.h5", &bytes), ("targets_cov.txt", targets)]);
    let path = directory.path().join("scores.h5");
    assert_eq!(SadScores::open(&path).unwrap().target_labels(), ["RNA:liver", "DNASE:lung"]);
    let offset = bytes.windows(9).position(|text| text == b"completed").unwrap();
    bytes[offset..offset + 9].copy_from_slice(b"initiated");
    std::fs::write(&path, bytes).unwrap();
    assert_error_contains(SadScores::open(&path).map(drop), "did not finish");
}

#[test]
fn gene_sets_list_each_gene_once() {
    let sets = read_gene_sets(&sample("annotations/sets.gmt")).unwrap();
    let listed: Vec<String> =
        sets.iter().map(|set| format!("{} {:?}", set.name, set.genes)).collect();
    assert_eq!(listed, [r#"FIRST ["ONE", "TWO"]"#, r#"SECOND ["TWO"]"#]);
}

#[test]
fn annotation_kinds_are_detected_from_contents() {
    use AnnotationKind::*;
    let of = |bytes: &[u8]| {
        AnnotationKind::from_path(&write_temp_directory(&[("a", bytes)]).path().join("a")).unwrap()
    };
    for (name, kind) in [
        ("genes.gtf", GeneModels),
        ("genes.gff3", GeneModels),
        ("genes.bed", GeneModels),
        ("peaks.narrowPeak", Intervals),
        ("states.bed", Intervals),
        ("signal.bw", BigWig),
        ("scores.h5", Sad),
        ("builds.chain", Chain),
    ] {
        assert_eq!(of(&std::fs::read(sample("annotations").join(name)).unwrap()), kind, "{name}");
    }
    assert_eq!(of(b"CHR\tBP\tSNP\tCM\tbase\n1\t5\t7\t0\t1\n"), Table);
    assert_eq!(of(b"#chrom\tpos\tscore\n1\t5\t7\n"), Table);
    assert_eq!(AnnotationKind::from_path(&sample("annotations/sets.gmt")).unwrap(), GeneSets);
}

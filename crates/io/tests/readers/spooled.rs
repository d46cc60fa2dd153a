//! Files too long for one chunk, read back from a spool.

use std::fmt::Write;
use std::sync::Arc;

#[cfg(feature = "genotypes")]
use locuskit_io::genotypes::{DecodedGenotypes, GenotypeSource, SpooledGenotypes};
use locuskit_io::spool::Spool;
use locuskit_io::sumstats::{ReadOptions, SpooledSumstats};

use crate::write_temp_directory;

const ROWS: u32 = 70_000;

/// Positions in no order, on two chromosomes.
fn compute_site(row: u32) -> (u32, u32) {
    (1 + row % 2, 1 + 50 * (row * 7_919 % ROWS))
}

#[cfg(feature = "genotypes")]
#[test]
fn unsorted_plink_set_is_read_by_region() {
    use crate::region;

    let (mut bim, mut bed) = (String::new(), vec![0x6c, 0x1b, 1]);
    for (row, (chrom, pos)) in (0..ROWS).map(|row| (row, compute_site(row))) {
        writeln!(bim, "{chrom} {row} 0 {pos} A G").unwrap();
        bed.push([0b11, 0b10, 0b00][row as usize % 3]);
    }
    let files = write_temp_directory(&[
        ("g.bim", bim.as_bytes()),
        ("g.bed", &bed),
        ("g.fam", b"a a 0 0 1 1"),
    ]);
    let source = GenotypeSource::open(&files.path().join("g")).unwrap();
    let all = [region("1", 1, u32::MAX), region("2", 1, u32::MAX)];
    let spooled = SpooledGenotypes::new(&source, &all, Arc::new(Spool::new(files.path()))).unwrap();

    let requested = [region("chr2", 400_000, 1_200_000)];
    let DecodedGenotypes { variants, matrix, .. } =
        spooled.read_up_to(&requested, usize::MAX).unwrap().unwrap();
    let mut found: Vec<(u32, f32)> = variants
        .iter()
        .enumerate()
        .map(|(j, v)| (v.id.parse().unwrap(), matrix.row(j).get(0)))
        .collect();
    found.sort_by_key(|row| row.0);
    let inside = (0..ROWS).filter(|&row| matches!(compute_site(row), (2, 400_000..=1_200_000)));
    assert_eq!(found, Vec::from_iter(inside.map(|row| (row, (row % 3) as f32))));
    assert!(spooled.read_up_to(&requested, 1_000).unwrap().is_none());
    assert!(source.read_up_to(Some(&requested), 1_000).unwrap().is_none());
}

#[test]
fn interleaved_phenotypes_are_complete_and_deduplicated() {
    let mut text = String::from("gene_id chrom pos ref alt beta se\n");
    for row in (0..ROWS).chain([5]) {
        writeln!(text, "g{} 1 {} A G {row} 2", row % 3, compute_site(row).1).unwrap();
    }
    let files = write_temp_directory(&[("pairs.txt", text.as_bytes())]);
    let (path, spool) = (files.path().join("pairs.txt"), Arc::new(Spool::new(files.path())));
    let spooled = SpooledSumstats::read(&path, &ReadOptions::default(), 5.0, spool).unwrap();
    assert_eq!(spooled.sample.dropped.total(), 1);
    assert_eq!(
        Vec::from_iter(spooled.extents.iter().map(|e| e.row_count)),
        [23_334, 23_333, 23_333]
    );

    let table = spooled.select(0, &[2], None).unwrap();
    let found = (0..table.len()).map(|row| (table.position(row).1, table.beta(row)));
    assert!(found.eq((2..ROWS).step_by(3).map(|row| (compute_site(row).1, f64::from(row)))));
    assert_eq!(table.phenotypes(), ["g2"]);
}

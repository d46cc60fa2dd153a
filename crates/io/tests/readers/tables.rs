//! Tables that pandas, NumPy, SciPy and tabix wrote; see `xtask/peers/table_samples.py`.

use locuskit_io::ld;
use locuskit_io::sumstats::{self, ReadOptions};

use crate::sandbox::is_supported;
use crate::{region, sample};

#[test]
fn pairs_are_the_same_as_parquet_and_as_text_with_decimal_commas() {
    for name in ["tables/pairs.parquet", "tables/pairs.csv"] {
        if !is_supported(name) {
            continue;
        }
        let table = sumstats::read(&sample(name), &ReadOptions::default()).unwrap();
        let describe = |row| {
            let phenotype = &table.phenotypes()[table.phenotype(row).unwrap()];
            format!("{phenotype} {} {} {}", table.variant(row).key(), table.z(row), table.n(row))
        };
        let expected = ["g1 chr1_110_A_G 2 100", "g1 chr1_205_C_T -1 100", "g2 chr1_471_T_C 3 100"];
        assert_eq!((0..table.len()).map(describe).collect::<Vec<_>>(), expected);
        assert_eq!(table.file_rows(), [0, 1, 3]);
    }
}

#[test]
fn ld_is_the_same_from_every_writer() {
    for suffix in ["parquet", "tsv", "npy", "dense.npz", "sparse.npz", "triangle"] {
        if !is_supported(&format!("tables/ld.{suffix}")) {
            continue;
        }
        let table = ld::read(&sample(&format!("tables/ld.{suffix}"))).unwrap();
        assert_eq!(table.r.row(2).to_vec(), [-0.25, 0.125, 1.0, -0.75], "{suffix}");
        let alt = table.variants.map(|variants| variants[2].alt.to_string());
        assert_eq!(alt, ["parquet", "tsv"].contains(&suffix).then(|| "GA".into()), "{suffix}");
    }
}

#[test]
fn indexed_table_returns_rows_in_regions() {
    let regions = Some(vec![region("2", 1, 700_000), region("chr1", 101, 89_999)]);
    let options = ReadOptions { regions, ..ReadOptions::default() };
    let table = sumstats::read(&sample("tables/indexed.tsv.gz"), &options).unwrap();
    assert_eq!((0..table.len()).map(|row| table.z(row)).collect::<Vec<_>>(), [2.0, 4.0]);
}

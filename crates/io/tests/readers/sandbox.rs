//! A copy of the samples in which one file at a time is replaced and read.
//!
//! The seeded tests and the fuzzer share it. A sample's directory names its reader.

use std::fs;
use std::path::Path;

use locuskit_core_types::{Chrom, Region};
use locuskit_io::annotations::{self, AnnotationKind};
#[cfg(feature = "genotypes")]
use locuskit_io::genotypes::{GenotypeFormat, GenotypeSource};
use locuskit_io::kind::TableKind;
use locuskit_io::sumstats::{self, ColumnMap, ReadOptions};
use locuskit_io::{
    Result, consequences, covariates, features, finemapping, ld, matrix, phenotypes, priors,
};

/// Whether the feature that reads the sample `name` is enabled.
pub fn is_supported(name: &str) -> bool {
    match name.rsplit('.').next() {
        _ if name.starts_with("genotypes/") => cfg!(feature = "genotypes"),
        Some("h5") => cfg!(feature = "hdf5"),
        Some("npy" | "npz") => cfg!(feature = "numpy"),
        Some("parquet") => cfg!(feature = "parquet"),
        _ => true,
    }
}

pub struct Sandbox {
    root: tempfile::TempDir,
    /// Each sample's `directory/file` name and contents, sorted.
    pub samples: Vec<(String, Vec<u8>)>,
}

impl Sandbox {
    pub fn new(source: &Path) -> Self {
        let (root, mut samples) = (tempfile::tempdir().unwrap(), Vec::new());
        let names =
            |path: &Path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().file_name());
        for directory in names(source) {
            fs::create_dir(root.path().join(&directory)).unwrap();
            for file in names(&source.join(&directory)) {
                let name = format!("{}/{}", directory.display(), file.display());
                let bytes = fs::read(source.join(&name)).unwrap();
                fs::write(root.path().join(&name), &bytes).unwrap();
                samples.push((name, bytes));
            }
        }
        samples.retain(|(name, _)| is_supported(name));
        samples.sort();
        Self { root, samples }
    }

    /// Reads `bytes` in place of the sample with this name, if there is one.
    pub fn read_as(&self, name: &str, bytes: &[u8]) -> Option<Result<()>> {
        let (_, original) = self.samples.iter().find(|(known, _)| known == name)?;
        let path = self.root.path().join(name);
        fs::write(&path, bytes).unwrap();
        let result = match name.split_once('/')?.0 {
            "annotations" => read_annotations(&path),
            #[cfg(feature = "genotypes")]
            "genotypes" => read_genotypes(&path),
            "tables" => read_table(&path),
            directory => panic!("no reader is known for the directory {directory}"),
        };
        fs::write(&path, original).unwrap();
        Some(result)
    }
}

fn regions() -> [Region; 2] {
    [("1", 110, 30_000), ("2", 600_000, u32::MAX)].map(|(chrom, start, end)| Region {
        chrom: Chrom::new(chrom),
        start,
        end,
    })
}

#[cfg(feature = "genotypes")]
fn read_genotypes(path: &Path) -> Result<()> {
    GenotypeFormat::from_path(path);
    let source = GenotypeSource::open(path)?;
    let (subset, all) = (source.read(Some(&regions())), source.read(None));
    for table in [subset?, all?] {
        assert_eq!(table.variants.len(), table.matrix.n_variants());
        for row in (0..table.variants.len()).map(|index| table.matrix.row(index)) {
            let mut dosages = (0..source.samples().len()).map(|sample| row.get(sample));
            assert!(dosages.all(|dosage| dosage.is_nan() || dosage <= 2.0));
        }
    }
    Ok(())
}

fn read_annotations(path: &Path) -> Result<()> {
    match AnnotationKind::from_path(path)? {
        AnnotationKind::GeneModels => {
            let genes = annotations::read_genes(path)?;
            assert!(
                genes
                    .iter()
                    .flat_map(|gene| gene.parts())
                    .all(|(_, subset)| subset.start <= subset.end)
            );
        }
        AnnotationKind::Intervals | AnnotationKind::Table => {
            drop(annotations::read_intervals(path)?)
        }
        AnnotationKind::GeneSets => drop(annotations::read_gene_sets(path)?),
        AnnotationKind::Sequence => drop(annotations::read_fasta(path, |(), _| {})?),
        AnnotationKind::Motifs => drop(annotations::read_motifs(path)?),
        AnnotationKind::BigWig => {
            let track = annotations::BigWig::open(path)?;
            for chrom in track.chroms().take(5) {
                track.read_positions(chrom, &[1, 2_000, u32::MAX])?;
                track.read_region(&Region { chrom: chrom.clone(), start: 0, end: u32::MAX })?;
            }
        }
        AnnotationKind::Chain => {
            let chain = annotations::Chain::read(path)?;
            for (lifted, _) in regions().iter().flat_map(|region| chain.lift(region)) {
                assert!(!chain.reversed().lift(&lifted).is_empty());
            }
        }
        #[cfg(feature = "hdf5")]
        AnnotationKind::Sad => {
            let scores = annotations::SadScores::open(path)?;
            let first = |count: usize| (0..count.min(100)).collect::<Vec<_>>();
            scores.read(&first(scores.variants().len()), &first(scores.target_ids().len()))?;
        }
        #[cfg(not(feature = "hdf5"))]
        AnnotationKind::Sad => {}
    }
    Ok(())
}

/// A sample's name selects its readers.
fn read_table(path: &Path) -> Result<()> {
    let name = path.file_name().unwrap().to_str().unwrap();
    let path = &path.with_file_name(name.trim_end_matches(".tbi"));
    let map = ColumnMap::default();
    let _ = TableKind::from_path(path);
    match name {
        _ if name.starts_with("ld.") => {
            let r = ld::read(path)?.r;
            assert!(r.iter().all(|r| r.abs() <= 1.0) && r == r.t());
            Ok(())
        }
        "phenotypes.bed" => phenotypes::read(path).map(drop).and(matrix::read(path, 6).map(drop)),
        "covariates.txt" => covariates::read(path, &["s1".into()]).map(drop),
        "finemap.cred2" => finemapping::read_pips(path, &map).map(drop),
        "posterior.tsv" => (finemapping::read_pips(path, &map).map(drop))
            .and(finemapping::read_lbf_variable(path, &map).map(drop))
            .and(priors::read(path).map(drop))
            .and(consequences::read(path).map(drop))
            .and(features::read(path).map(drop)),
        _ => read_statistics(path, Some(regions().into())).and(read_statistics(path, None)),
    }
}

fn read_statistics(path: &Path, regions: Option<Vec<Region>>) -> Result<()> {
    let table = sumstats::read(path, &ReadOptions { regions, ..ReadOptions::default() })?;
    assert_eq!(table.file_rows().len(), table.len());
    for row in 0..table.len() {
        let names = (table.variant(row), table.alias(row));
        assert!(
            table.z(row).is_finite() && (table.n(row).is_nan() || table.n(row) > 0.0),
            "{names:?}"
        );
    }
    Ok(())
}

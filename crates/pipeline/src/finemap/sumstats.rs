//! `sumstats.parquet`: each variant's marginal association with each phenotype.

use locuskit_core_types::catalogue::Catalogue;
use locuskit_dataset::{LocusData, StudyData};
use locuskit_io::output::{Column, Kind, ParquetWriter};
use locuskit_results::{FitRecord, ResultsDir, VARIANT_COLUMNS, variant_columns};

use crate::Result;

pub struct SumstatsWriter(ParquetWriter);

#[derive(serde::Serialize, serde::Deserialize)]
pub struct SumstatsRow {
    /// An index into the catalogue.
    variant: u32,
    /// Beta, SE, z and ALT frequency.
    values: [f64; 4],
}

/// A row for each of the study's variants that has a signed z-score.
pub fn list_rows(locus: &LocusData<'_>, study: &StudyData<'_>) -> Vec<SumstatsRow> {
    let columns = [&study.beta, &study.se, &study.z, &study.frequency];
    (0..study.z.len())
        .filter(|j| !study.z[*j].is_nan() && study.unoriented.binary_search(j).is_err())
        .map(|j| SumstatsRow { variant: locus.indices[j], values: columns.map(|column| column[j]) })
        .collect()
}

impl SumstatsWriter {
    pub fn create(out: &ResultsDir) -> Result<Self> {
        let mut columns = vec![("locus", Kind::Label), ("study", Kind::Label)];
        columns.extend(VARIANT_COLUMNS);
        columns.extend(["beta", "se", "z", "n", "alt_frequency"].map(|name| (name, Kind::Double)));
        Ok(Self(ParquetWriter::create(&out.file("sumstats.parquet"), &columns)?))
    }

    pub fn write(
        &mut self,
        catalogue: Catalogue<'_>,
        record: &FitRecord,
        rows: &[SumstatsRow],
    ) -> Result<()> {
        let names =
            [&record.locus.id, &record.study].map(|name| Column::repeated(name, rows.len()));
        let variants = variant_columns(rows.iter().map(|row| &catalogue[row.variant]));
        let [beta, se, z, frequency] =
            [0, 1, 2, 3].map(|index| Column::doubles(rows.iter().map(|row| row.values[index])));
        let n = Column::doubles(rows.iter().map(|_| record.details.n.unwrap_or(f64::NAN)));
        Ok(self.0.write(names.into_iter().chain(variants).chain([beta, se, z, n, frequency]))?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?)
    }
}

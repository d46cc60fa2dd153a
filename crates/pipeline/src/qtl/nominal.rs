//! `nominal.parquet`: each phenotype's association with each variant of its window.

use locuskit_dataset::PhenotypeWindow;
use locuskit_io::output::{Column, Kind, ParquetWriter};
use locuskit_qtl::QtlModel;
use locuskit_results::{ResultsDir, VARIANT_COLUMNS, variant_columns};
use locuskit_runtime::ordered::map_in_order;

use super::{for_each_study_batch, scan_window};
use crate::{Parts, Result};

/// The tests cost less to compute than to store, so they are not journalled.
pub fn write_table(parts: &Parts, model: QtlModel, out: &ResultsDir) -> Result<()> {
    let mut columns = vec![("locus", Kind::Label), ("study", Kind::Label)];
    columns.extend(VARIANT_COLUMNS);
    let numbers = ["beta", "se", "p_nominal", "n", "alt_frequency"];
    columns.extend(numbers.map(|name| (name, Kind::Double)));
    let mut writer = ParquetWriter::create(&out.file("nominal.parquet"), &columns)?;
    let is_selected = |number, _| parts.owns(number);
    for_each_study_batch(parts, "Nominal tests", is_selected, |study, batch| {
        let study = &parts.studies()[study].name;
        map_in_order(
            &batch.phenotypes,
            |phenotype| -> Result<_> {
                let names = [&phenotype.locus.id, study];
                Ok(batch.with_window(phenotype, |window| create_columns(names, window, model))?)
            },
            // `phenotypes.tsv` has the reason if a phenotype has no tests.
            |columns| Ok(columns.ok().flatten().map_or(Ok(()), |columns| writer.write(columns))?),
        )
    })?;
    Ok(writer.finish()?)
}

fn create_columns(
    names: [&String; 2],
    window: &PhenotypeWindow<'_>,
    model: QtlModel,
) -> Option<Vec<Column>> {
    let scan = scan_window(window, model).ok()?;
    let (tests, frequencies) = (&scan.associations, window.compute_frequencies());
    let offsets = Vec::from_iter((0..tests.z.len()).filter(|&j| !tests.z[j].is_nan()));
    let mut columns = Vec::from(names.map(|name| Column::repeated(name, offsets.len())));
    columns.extend(variant_columns(offsets.iter().map(|&j| window.get_variant(j))));
    columns.extend([
        Column::doubles(offsets.iter().map(|&j| window.get_sign(j) * tests.beta[j])),
        Column::doubles(offsets.iter().map(|&j| tests.se[j])),
        Column::doubles(offsets.iter().map(|&j| scan.compute_log_p(j).exp())),
        Column::doubles(offsets.iter().map(|_| tests.n)),
        Column::doubles(offsets.iter().map(|&j| frequencies[j])),
    ]);
    Some(columns)
}

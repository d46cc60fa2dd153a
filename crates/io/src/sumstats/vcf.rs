//! GWAS-VCF (Lyon et al. 2021): a sample column for each trait, with effects of ALT.

use super::cells::StatisticCells;
use crate::Result;
use crate::columns::Field;
use crate::number::{self, ParsedNumber};
use crate::table::Row;

/// The FORMAT key of each field. The specification says `NS` where OpenGWAS writes `SS`.
pub(super) const KEYS: [(Field, &str); 9] = [
    (Field::Beta, "ES"),
    (Field::Se, "SE"),
    (Field::Log10P, "LP"),
    (Field::Z, "EZ"),
    (Field::Frequency, "AF"),
    (Field::N, "SS"),
    (Field::N, "NS"),
    (Field::Cases, "NC"),
    (Field::ImputationQuality, "SI"),
];

/// One trait's statistics for one ALT allele.
pub(super) struct VcfSampleCells<'a> {
    row: Row<'a>,
    column: usize,
    values: [&'a str; Field::ALL.len()],
    /// The study's own ID for the variant.
    pub id: &'a str,
}

impl<'a> VcfSampleCells<'a> {
    pub fn new(row: Row<'a>, format: usize, column: usize, allele: usize) -> Self {
        let mut cells = Self { row, column, values: [""; _], id: "" };
        for (key, value) in row.text(format).split(':').zip(row.text(column).split(':')) {
            if let Some(&(field, _)) = KEYS.iter().find(|known| known.1 == key) {
                let allele_value = if allele == 0 && !value.contains(',') {
                    Some(value)
                } else {
                    value.split(',').nth(allele)
                };
                cells.values[field as usize] = allele_value.unwrap_or("");
            } else if key == "ID" && value != "." {
                cells.id = value;
            }
        }
        cells
    }
}

impl StatisticCells for VcfSampleCells<'_> {
    fn number(&self, field: Field) -> Result<f64> {
        Ok(match self.text(field) {
            "" => f64::NAN,
            text => match number::parse_number(text, false) {
                ParsedNumber::Number(value) => value,
                _ => f64::NAN,
            },
        })
    }

    fn text(&self, field: Field) -> &str {
        self.values[field as usize]
    }

    fn describe(&self, _: Field) -> String {
        self.row.describe(self.column)
    }
}

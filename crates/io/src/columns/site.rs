//! The variant of a table row.

use super::{ColumnIndices, Field};
use crate::Result;
use crate::table::Row;
use crate::variant_id::VariantRef;

impl ColumnIndices {
    /// A row's variant. Missing fields are parsed from the ID. `None` if nothing identifies it.
    #[inline]
    pub fn parse_site<'a>(&self, row: &Row<'a>) -> Result<Option<VariantRef<'a>>> {
        let mut site = VariantRef {
            id: self.text(row, Field::Id),
            chrom: self.text(row, Field::Chrom),
            pos: match self.get(Field::Pos) {
                Some(column) => row.parse_u32(column)?.unwrap_or(0),
                None => 0,
            },
            other: self.text(row, Field::OtherAllele),
            effect: self.text(row, Field::EffectAllele),
        };
        // pandas writes whole numbers as floats in a column that has a missing value.
        site.chrom =
            site.chrom.strip_suffix(".0").filter(|number| number.len() <= 2).unwrap_or(site.chrom);
        if site.chrom.starts_with('#') {
            // The first header cell, copied into every row.
            site.chrom = "";
        }
        if !site.has_position() || site.other.is_empty() || site.effect.is_empty() {
            let is_malformed = site.pos == 0 && !matches!(self.text(row, Field::Pos), "" | "0");
            self.fill_from_id(&mut site, row);
            if !site.has_position() && (is_malformed || site.id.is_empty()) {
                return Ok(None);
            }
        }
        if self.spec.numeric_sex_chroms {
            site.chrom = match site.chrom {
                "23" => "X",
                "24" => "Y",
                "25" => "MT",
                chrom => chrom,
            };
        }
        Ok(Some(site))
    }

    fn fill_from_id<'a>(&self, site: &mut VariantRef<'a>, row: &Row<'a>) {
        let from_id = VariantRef::from_id(site.id);
        if site.chrom.is_empty() {
            site.chrom = from_id.chrom;
        }
        if site.pos == 0 {
            site.pos = from_id.pos;
        }
        let ref_alt = (self.text(row, Field::Ref), self.text(row, Field::Alt));
        let partner = |allele: &str| {
            let pairs = [ref_alt, (from_id.other, from_id.effect)].into_iter();
            let mut pairs = pairs.flat_map(|(a, b)| [(a, b), (b, a)]);
            let found = pairs.find(|(a, b)| a.eq_ignore_ascii_case(allele) && !b.is_empty());
            found.map_or("", |(_, partner)| partner)
        };
        match (site.other, site.effect) {
            ("", "") if !self.has(Field::EffectAllele) => {
                (site.other, site.effect) = (from_id.other, from_id.effect);
            }
            ("", "") => {}
            // One of several ALT alleles is tested against REF.
            ("", effect) if ref_alt.1.contains(',') && effect != ref_alt.0 => {
                site.other = ref_alt.0
            }
            ("", effect) => site.other = partner(effect),
            (other, "") if !self.has(Field::EffectAllele) => site.effect = partner(other),
            _ => {}
        }
    }

    /// The location and value of the cell that [`parse_site`](Self::parse_site) could not parse.
    pub fn describe_site(&self, row: &Row<'_>) -> String {
        let column = self.get(Field::Pos).or(self.get(Field::Id));
        column.map(|column| row.describe(column)).unwrap_or_default()
    }
}

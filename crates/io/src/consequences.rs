//! Predicted consequences of variants: VEP's table, or any with a variant, a gene and a
//! consequence.

use std::path::Path;

use locuskit_core_types::{Text, Variant};

use crate::Result;
use crate::columns::{ColumnIndices, ColumnMap, Field, VariantRef};
use crate::table::{Row, Table};

/// The synonyms of the consequence column.
pub(crate) const CONSEQUENCE_COLUMNS: [&str; 5] = [
    "consequence",
    "most_severe_consequence",
    "most_severe",
    "consequence_terms",
    "vep_consequence",
];

/// The Sequence Ontology terms of high or moderate impact, which change the protein.
const CODING_TERMS: [&str; 12] = [
    "transcript_ablation",
    "splice_acceptor_variant",
    "splice_donor_variant",
    "stop_gained",
    "frameshift_variant",
    "stop_lost",
    "start_lost",
    "transcript_amplification",
    "inframe_insertion",
    "inframe_deletion",
    "missense_variant",
    "protein_altering_variant",
];

/// The predicted effect of one variant on one gene or transcript.
#[derive(Clone, Debug, PartialEq)]
pub struct Consequence {
    /// The variant.
    pub variant: Variant,
    /// The gene's ID; empty where there is none.
    pub gene: Text,
    /// The gene's symbol; empty where there is none.
    pub symbol: Text,
    /// Sequence Ontology terms, in lower case.
    pub terms: Vec<Text>,
}

impl Consequence {
    /// Whether the variant changes the protein. A synonymous variant does not.
    pub fn is_coding(&self) -> bool {
        let is_coding = |term: &Text| {
            CODING_TERMS
                .iter()
                .any(|known| term == known || Some(term.as_str()) == known.strip_suffix("_variant"))
        };
        self.terms.iter().any(is_coding)
    }
}

/// Reads one consequence for each row.
pub fn read(path: &Path) -> Result<Vec<Consequence>> {
    let table = Table::open(path)?;
    let terms = table.require_column(&CONSEQUENCE_COLUMNS)?;
    let mut columns = ColumnIndices::new(&table, &ColumnMap::default())?;
    columns.retain_fields(&table, &[])?;
    let gene = columns.get(Field::Locus).or(table.find_column(&["gene_most_severe"]));
    let [symbol, extra, location] =
        [&["symbol", "gene_symbol", "gene_name"][..], &["extra"], &["location"]]
            .map(|names| table.find_column(names));
    let mut requested = columns.used_columns();
    requested.extend([Some(terms), gene, symbol, extra, location].into_iter().flatten());
    table.map_rows(&requested, |row: Row<'_>| {
        // VEP writes a dash for a missing value.
        let text = |column: Option<usize>| {
            column
                .and_then(|index| row.non_missing_text(index))
                .filter(|&text| text != "-")
                .unwrap_or("")
        };
        let mut site = columns.parse_site(&row)?.unwrap_or_default();
        if !site.has_position() {
            let VariantRef { chrom, pos, .. } = VariantRef::from_id(text(location));
            (site.chrom, site.pos) = (chrom, pos);
        }
        let in_extra = text(extra).split(';').find_map(|pair| pair.strip_prefix("SYMBOL="));
        Ok(Consequence {
            variant: site.to_variant(),
            gene: text(gene).into(),
            symbol: in_extra.unwrap_or(text(symbol)).into(),
            terms: text(Some(terms))
                .split([',', '&', ';'])
                .map(|term| Text::from(term.trim()).to_lowercase())
                .collect(),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::tests::write_temp_file;

    #[test]
    fn vep_table_yields_positions_genes_and_coding_terms() {
        let text = "## ENSEMBL VARIANT EFFECT PREDICTOR\n\
                    #Uploaded_variation\tLocation\tAllele\tGene\tConsequence\tExtra\n\
                    rs1\t1:100\tG\tENSG1\tmissense_variant,splice_region_variant\tIMPACT=MODERATE;SYMBOL=ABC\n\
                    1_200_A/T\t1:200\tT\t-\tsynonymous_variant\t-\n";
        let describe = |c: &Consequence| {
            format!("{} {} {} {}", c.variant.key(), c.gene, c.symbol, c.is_coding())
        };
        let rows: Vec<_> =
            read(write_temp_file(text).path()).unwrap().iter().map(describe).collect();
        assert_eq!(rows, ["1_100 ENSG1 ABC true", "1_200_A_T   false"]);
    }
}

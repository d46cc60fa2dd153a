//! Reads gene models from GTF, GFF3 or BED.

use std::path::Path;

use super::genes::{Gene, GeneCollector};
use super::{bed, gff};
use crate::input::LineReader;
use crate::{Error, ErrorKind, Result};

/// The genes of a GTF, GFF3 or BED file, in the order of their first lines.
///
/// A gene without a line of its own spans its transcripts. In BED, the name is the gene's ID, and
/// twelve columns give exons and coding bases.
pub fn read_genes(path: &Path) -> Result<Vec<Gene>> {
    let mut genes = GeneCollector::default();
    if gff::is_gff(path)? {
        gff::read(LineReader::open(path)?, &mut genes)?;
    } else {
        bed::read_genes(path, &mut genes)?;
    }
    let genes = genes.finish();
    if genes.is_empty() {
        return Err(Error::from_kind(
            path,
            ErrorKind::Empty(
                "no genes found; expected GTF with gene_id, GFF3, or BED with names".into(),
            ),
        ));
    }
    Ok(genes)
}

//! A table of COLOC's posteriors: our `coloc.tsv`, or one with the column names of R's coloc.

use std::path::{Path, PathBuf};

use locuskit_results::rows::ColocRow;
use locuskit_results::{ResultsReader, ResultsTable, StepKind, resolve_step_path};
use locuskit_runtime::RunLog;

use super::names::NameInterner;
use super::user_table;
use crate::{Error, InvalidRow, Result};

const H3: &str = "h3 pp_h3_abf pp_h3 pp3";
const H4: &str = "h4 pp_h4_abf pp_h4 pp4";

/// Two studies at one locus.
#[derive(Clone, Copy, Debug)]
pub struct ColocPair {
    pub locus: u32,
    /// The indices of the studies, in ascending order.
    pub studies: [u32; 2],
    pub h3: f32,
    pub h4: f32,
}

impl ColocPair {
    /// Whether both studies probably have a signal. Arvanitis et al. (2022) drop other pairs.
    pub fn has_signals(&self) -> bool {
        self.h3 + self.h4 >= 0.5
    }

    /// Whether they probably share it.
    pub fn is_shared(&self) -> bool {
        self.h4 >= 0.5
    }
}

/// The pairs in which both studies probably have a signal.
#[derive(Clone, Debug, Default)]
pub struct ColocTable {
    /// The loci of all the rows, including the rows that were dropped.
    pub loci: NameInterner,
    pub studies: NameInterner,
    /// Sorted by locus and studies. Of several rows for one pair, that with the largest H4 is kept.
    pub pairs: Vec<ColocPair>,
}

impl ColocTable {
    /// Whether `path` is such a table, or a directory that holds one.
    pub fn is_at(path: &Path) -> Result<bool> {
        Ok(match ResultsReader::find(&resolve_step_path(path, "coloc")?)? {
            Some(reader) => matches!(reader.record().step, StepKind::Coloc | StepKind::Pairwise),
            None => user_table::has_columns(&locate_user_table(path), &[H3, H4]),
        })
    }

    fn add_row(
        &mut self,
        [locus, first, second]: [&str; 3],
        [h3, h4]: [f64; 2],
    ) -> Result<(), InvalidRow> {
        InvalidRow::check_probability("H3", h3)?;
        InvalidRow::check_probability("H4", h4)?;
        let [a, b] = [first, second].map(|study| self.studies.intern(study) as u32);
        let (locus, studies) = (self.loci.intern(locus) as u32, [a.min(b), a.max(b)]);
        let pair = ColocPair { locus, studies, h3: h3 as f32, h4: h4 as f32 };
        self.pairs.extend(pair.has_signals().then_some(pair));
        Ok(())
    }

    fn add_directory(&mut self, reader: &ResultsReader, log: &mut RunLog) -> Result<()> {
        let mut has_hypotheses = false;
        reader.scan::<ColocRow>(|row| {
            has_hypotheses |= row.h4.is_some();
            let hypotheses = [row.h3, row.h4].map(|value| value.unwrap_or(f64::NAN));
            Ok(self.add_row([row.locus, row.study1, row.study2], hypotheses)?)
        })?;
        if self.loci.len() > 0 && !has_hypotheses {
            return Err(Error::NoHypotheses { directory: reader.directory().into() });
        }
        Ok(reader.log_input::<ColocRow>(log)?)
    }

    pub fn read(path: &Path, log: &mut RunLog) -> Result<Self> {
        let mut table = Self::default();
        if let Some(reader) = ResultsReader::find(&resolve_step_path(path, "coloc")?)? {
            table.add_directory(&reader, log)?;
        } else {
            let labels = [user_table::GENE, "?study1 tissue1 tissue", "?study2 tissue2 gwas trait"];
            user_table::scan(
                &locate_user_table(path),
                (labels, [H3, H4]),
                log,
                |names, hypotheses| table.add_row(names, hypotheses),
            )?;
        }
        let key = |pair: &ColocPair| (pair.locus, pair.studies);
        table.pairs.sort_by(|a, b| key(a).cmp(&key(b)).then(b.h4.total_cmp(&a.h4)));
        table.pairs.dedup_by_key(|pair| key(pair));
        Ok(table)
    }

    /// A gene's pairs; none if the table lacks the gene.
    pub fn get_gene_pairs(&self, id: &str) -> Option<&[ColocPair]> {
        let locus = self.loci.find(id)? as u32;
        let rest = &self.pairs[self.pairs.partition_point(|pair| pair.locus < locus)..];
        Some(&rest[..rest.partition_point(|pair| pair.locus == locus)])
    }
}

/// The `coloc.tsv` in `path`, if there is one, and otherwise `path`.
fn locate_user_table(path: &Path) -> PathBuf {
    Some(path.join(ColocRow::FILE)).filter(|file| file.exists()).unwrap_or_else(|| path.into())
}

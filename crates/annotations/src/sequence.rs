//! The genome and the motifs of the annotation files, and the motifs that a variant makes or breaks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use locuskit_core_types::Variant;
use locuskit_features::{Genome, MotifChange, MotifEffect, MotifSet};
use locuskit_io::annotations::MotifCounts;

use crate::error::{Error, Result};
use crate::sources::TrackSpec;
use crate::tracks::TrackFile;

/// A genome and motifs. The default has neither, and finds no changes.
#[derive(Clone, Default)]
pub struct MotifScanner {
    genome: Arc<Genome>,
    motifs: Arc<MotifSet>,
}

impl MotifScanner {
    /// The motifs that the variant's ALT allele makes or breaks, the largest change first. There
    /// are none if the genome has neither allele at its position.
    pub fn find_changes(&self, variant: &Variant) -> Vec<MotifChange<'_>> {
        let context = self.genome.build_context(variant, self.motifs.flank());
        context.map(|context| self.motifs.find_changes(&context)).unwrap_or_default()
    }
}

/// The sequences and motifs of the annotation files that were read.
#[derive(Default)]
pub(crate) struct SequenceInputs {
    genome: Genome,
    /// The first FASTA file, and the first file of motifs.
    fasta_path: Option<PathBuf>,
    motif_path: Option<PathBuf>,
    motifs: Vec<MotifCounts>,
}

impl SequenceInputs {
    /// Takes the sequences and motifs of `file`.
    pub fn add_file(&mut self, spec: &TrackSpec, file: &mut TrackFile) -> Result<()> {
        for (chrom, sequence) in file.sequences.drain(..) {
            self.fasta_path.get_or_insert_with(|| spec.path.clone());
            if !self.genome.insert(chrom.clone(), sequence) {
                return Err(Error::DuplicateSequence { path: spec.path.clone(), chrom });
            }
        }
        if !file.motifs.is_empty() {
            self.motif_path.get_or_insert_with(|| spec.path.clone());
            self.motifs.append(&mut file.motifs);
        }
        Ok(())
    }

    /// Passes the path of the motifs and their feature to `add_track`. It is an error if there are
    /// motifs without a genome, or a genome without motifs.
    pub fn finish(
        self,
        add_track: impl FnOnce(&Path, MotifEffect) -> Result<()>,
    ) -> Result<MotifScanner> {
        let motif_path = match (self.fasta_path, self.motif_path) {
            (Some(_), Some(path)) => path,
            (Some(path), None) => return Err(Error::MissingMotifs { path }),
            (None, Some(path)) => return Err(Error::MissingSequence { path }),
            (None, None) => return Ok(MotifScanner::default()),
        };
        let genome = Arc::new(self.genome);
        let motifs = Arc::new(MotifSet::new(self.motifs.into_iter().map(|m| (m.name, m.counts))));
        add_track(&motif_path, MotifEffect::new(genome.clone(), motifs.clone()))?;
        Ok(MotifScanner { genome, motifs })
    }
}

//! The gene of a variant–gene pair.

use locuskit_core_types::Strand;

/// The coordinates of the gene of a variant–gene pair. Each may be unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Target {
    /// The transcription start site.
    pub tss: Option<u32>,
    /// The strand.
    pub strand: Option<Strand>,
    /// The first and last positions of the gene's body.
    pub body: Option<(u32, u32)>,
}

impl Target {
    /// A gene known only by its transcription start site.
    pub fn at(tss: u32) -> Self {
        Self { tss: Some(tss), ..Self::default() }
    }

    /// The distance in bases from `pos` to the transcription start site; `None` if the site is
    /// unknown or `pos` is 0.
    pub fn distance(&self, pos: u32) -> Option<u32> {
        self.tss.filter(|_| pos > 0).map(|tss| tss.abs_diff(pos))
    }

    /// Whether `pos` is at or downstream of the transcription start site, on the gene's strand.
    pub fn is_downstream(&self, pos: u32) -> Option<bool> {
        let tss = self.tss?;
        Some(if self.strand? == Strand::Forward { pos >= tss } else { pos <= tss })
    }

    /// The transcription end site.
    pub fn transcription_end_site(&self) -> Option<u32> {
        let (first, last) = self.body?;
        Some(if self.strand? == Strand::Forward { last } else { first })
    }
}

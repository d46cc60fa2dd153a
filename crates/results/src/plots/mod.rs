//! `plots.parquet`: what the figures of a locus need in addition to its posteriors.
//!
//! A long table of z-scores would have seven billion rows for GTEx. This one has a row per locus,
//! whose lists hold all the strong variants and a sample of the weak ones, at about a byte per
//! variant and study. Directories of format 1 hold the same data in `plots.tsv`.

mod arrays;
mod data;
mod read;
mod write;

pub use self::data::{
    LeadLd, LocusPlots, PlotRow, PlottedVariant, QuantizedR2, QuantizedZ, StudyAssociations,
};
pub use self::read::PlotReader;
pub use self::write::{PlotWriter, copy_figure_tables};
use crate::table::declare_table;

declare_table! {
    /// The column of `plots.parquet` that indexes its rows. `arrays` declares the nested ones.
    struct PlotLocusRow<'a> in "plots.parquet" {
        "locus" as Text => locus: &'a str,
    }
}

declare_table! {
    /// `plots.tsv` of format 1. `data` is the Base64 of a stored [`LocusPlots`].
    struct PlotTextRow<'a> in "plots.tsv" {
        "locus" => locus: &'a str,
        "data" => data: &'a str,
    }
}

//! The page of one locus.

use base64::prelude::{BASE64_STANDARD, Engine};
use libdeflater::{CompressionLvl, Compressor};
use serde_json::json;

use super::entry::IndexEntry;
use super::{render, to_script_json};
use crate::figures::Figure;
use crate::locus::{Framing, LocusView, SignalView};

/// The number of loci in each file of `loci/`.
pub const BUNDLE_SIZE: usize = 32;

/// The level of libdeflate, above which pages shrink little.
const COMPRESSION_LEVEL: i32 = 5;

/// Compresses pages, and keeps its tables between them.
pub struct PageCompressor(Compressor);

impl Default for PageCompressor {
    fn default() -> Self {
        Self(Compressor::new(CompressionLvl::new(COMPRESSION_LEVEL).expect("a valid level")))
    }
}

impl PageCompressor {
    /// `html` in gzip and then Base64.
    fn encode(&mut self, html: &str) -> String {
        let mut bytes = vec![0; self.0.gzip_compress_bound(html.len())];
        let length = self.0.gzip_compress(html.as_bytes(), &mut bytes);
        BASE64_STANDARD.encode(&bytes[..length.expect("the buffer has the size of the bound")])
    }
}

/// A locus's page, and its rows on the first page.
#[derive(Debug)]
pub struct LocusPage {
    /// The HTML, in gzip and then Base64.
    compressed: String,
    pub(super) entry: IndexEntry,
}

impl LocusPage {
    /// Draws every figure that the locus has the data for.
    pub fn new(view: &LocusView, compressor: &mut PageCompressor) -> Self {
        let focus = view.focus(&Framing::default());
        let [region, comparison, activity, ld] = Figure::ALL.map(|figure| focus.draw(figure));
        let tables =
            view.create_tables().into_iter().map(|(title, table)| (title, to_script_json(&table)));
        let is_finding_shared =
            view.findings.first().is_some_and(|finding| finding.evidence.is_shared);
        let html = render(
            "locus.html",
            json!({
                "name": view.name(),
                "subtitle": focus.format_subtitle(),
                "verdicts": focus.describe_findings(),
                "is_shared": view.signals.first().map_or(is_finding_shared, SignalView::is_shared),
                "warnings": focus.list_warnings(),
                "studies": [focus.shown.len(), view.studies.len()],
                "region": region,
                "comparison": comparison,
                "activity": activity,
                "ld": ld,
                "tables": tables.collect::<Vec<_>>(),
            }),
        );
        Self { compressed: compressor.encode(&html), entry: IndexEntry::new(view) }
    }
}

/// The text of `loci/NUMBER.js`, which holds the report's pages from `number` times [`BUNDLE_SIZE`].
pub fn render_bundle(number: usize, pages: &[LocusPage]) -> String {
    // Base64 needs no escapes.
    let compressed: Vec<&str> = pages.iter().map(|page| &*page.compressed).collect();
    format!("bundles[{number}] = [\"{}\"];\n", compressed.join("\",\""))
}

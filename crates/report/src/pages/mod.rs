//! The files of the HTML report. Their pages load nothing from a network.
//!
//! `index.html`, `qtl.html` and `ems.html` are self-contained. `locus.html#ID` loads the compressed page of a
//! locus from `loci/N.js`, since a browser lets a local file load scripts, but not other data.

mod ems;
mod ems_text;
mod entry;
mod index;
mod locus;
mod qtl;
mod signals;

use std::sync::LazyLock;

use locuskit_core_types::GenomeBuild;
use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Serialize;

pub use self::ems::{CalibrationBin, EmsStudy, EnrichmentBin, ScoreEvaluation, render_ems_page};
pub use self::index::IndexPage;
pub use self::locus::{BUNDLE_SIZE, LocusPage, PageCompressor, render_bundle};
pub use self::qtl::{QtlStudy, SignificantGroup, render_qtl_page};

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    // Those that end in .html escape every value.
    for (name, source) in [
        ("base.html", include_str!("assets/base.html")),
        ("parts.html", include_str!("assets/parts.html")),
        ("index.html", include_str!("assets/index.html")),
        ("ems.html", include_str!("assets/ems.html")),
        ("qtl.html", include_str!("assets/qtl.html")),
        ("viewer.html", include_str!("assets/viewer.html")),
        ("locus.html", include_str!("assets/locus.html")),
    ] {
        templates.add_template(name, source).expect("a valid template");
    }
    for (name, source) in [
        ("style", include_str!("assets/style.css")),
        (
            "script",
            concat!(
                include_str!("assets/common.js"),
                include_str!("assets/tables.js"),
                include_str!("assets/figures.js"),
                include_str!("assets/page.js"),
            ),
        ),
        ("viewer_script", include_str!("assets/viewer.js")),
        ("version", env!("CARGO_PKG_VERSION")),
    ] {
        templates.add_global(name, Value::from_safe_string(source.into()));
    }
    templates
});

/// Which pages a report has.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SiteMap {
    /// Whether it has loci. Without them, the page of the EMS or of the eGenes is the first.
    pub has_loci: bool,
    /// Whether it has a page for the EMS.
    pub has_ems: bool,
    /// Whether it has a page for the eGenes.
    pub has_qtl: bool,
    /// The genome build of its positions, where the inputs show it.
    pub build: Option<GenomeBuild>,
}

fn render(template: &str, context: impl Serialize) -> String {
    let template = TEMPLATES.get_template(template).expect("a listed template");
    template.render(Serde(context)).expect("the context matches the template")
}

/// JSON in which `<` is escaped, so that it cannot close the script element that holds it.
fn to_script_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("map keys are strings").replace('<', "\\u003c")
}

//! The page of QTL mapping: each study's eGenes and its QQ plot.

use serde_json::json;

use super::{SiteMap, render, to_script_json};
use crate::chart::{Chart, Panel, Series};
use crate::table::{CellFormat, DisplayCell, DisplayColumn, DisplayTable};

/// The maximum number of eGenes that are listed, over all studies.
const MAX_LISTED_GENES: usize = 20_000;
/// In a QQ plot, each point's rank is at least this multiple of the previous one's.
const MIN_RANK_RATIO: f64 = 1.02;

/// One study's permutation tests.
#[derive(Clone, Debug, Default)]
pub struct QtlStudy {
    /// The study.
    pub name: String,
    /// −log₁₀ of each group's adjusted p-value.
    pub log_p_values: Vec<f64>,
    /// The groups that are significant.
    pub significant: Vec<SignificantGroup>,
}

/// A phenotype or group that has a QTL.
#[derive(Clone, Debug)]
pub struct SignificantGroup {
    /// The ID of its lead phenotype.
    pub locus: String,
    /// Its gene's symbol, or else its name.
    pub label: String,
    /// Its lead variant.
    pub variant_id: String,
    /// That variant's effect.
    pub beta: f64,
    /// −log₁₀ of its adjusted p-value.
    pub log_p: f64,
    /// Its q-value.
    pub q_value: f64,
}

impl QtlStudy {
    fn draw_qq_plot(&self) -> String {
        let mut observed = self.log_p_values.clone();
        observed.sort_by(|a, b| b.total_cmp(a));
        let (count, mut points, mut next_rank) = (observed.len() as f64, Vec::new(), 1.0);
        for (rank, log_p) in (1..).map(f64::from).zip(observed) {
            if rank >= next_rank {
                points.push((((count + 1.0) / rank).log10(), log_p));
                next_rank = rank * MIN_RANK_RATIO;
            }
        }
        // The second panel shows whether the weaker half of the tests is near the diagonal.
        let weaker =
            Vec::from_iter(points.iter().copied().filter(|point| point.0 <= 2_f64.log10()));
        let panels = [("All tests", points), ("The weaker half", weaker)].map(|(title, points)| {
            let panel = Panel::new(title).x("Expected −log₁₀ p").y("Observed −log₁₀ p");
            panel.diagonal().series(Series::points("", points))
        });
        Chart::new(panels).panel_size(500, 320).to_svg()
    }
}

/// The text of `qtl.html`. The groups are significant at the false discovery rate `fdr`.
pub fn render_qtl_page(studies: &[QtlStudy], fdr: f64, site: SiteMap) -> String {
    let study_column = DisplayColumn::new("Study", CellFormat::Text);
    let count_columns = vec![
        study_column,
        DisplayColumn::new("Tests", CellFormat::Count).hint("A group of phenotypes has one test"),
        DisplayColumn::new("eGenes", CellFormat::Count),
    ];
    let counts = studies.iter().map(|QtlStudy { name, log_p_values, significant }| {
        vec![name.as_str().into(), log_p_values.len().into(), significant.len().into()]
    });
    let gene_columns = vec![
        DisplayColumn::new(
            "Gene",
            if site.has_loci { CellFormat::Locus } else { CellFormat::Text },
        ),
        study_column,
        DisplayColumn::new("Phenotype", CellFormat::Text),
        DisplayColumn::new("Lead variant", CellFormat::Text),
        DisplayColumn::new("Beta", CellFormat::Number),
        DisplayColumn::new("Adjusted p", CellFormat::PValue)
            .hint("From permutations, by the beta approximation"),
        DisplayColumn::new("q", CellFormat::Number),
    ];
    let mut genes = Vec::from_iter(
        studies.iter().flat_map(|study| study.significant.iter().map(move |group| (study, group))),
    );
    genes.sort_by(|a, b| b.1.log_p.total_cmp(&a.1.log_p));
    let rows = genes.iter().take(MAX_LISTED_GENES).map(|(study, group)| {
        let SignificantGroup { locus, label, variant_id, beta, log_p, q_value } = group;
        let link = DisplayCell::List(vec![label.clone(), locus.clone()]);
        vec![
            if site.has_loci { link } else { label.as_str().into() },
            study.name.as_str().into(),
            (locus != label).then_some(locus.as_str()).into(),
            variant_id.as_str().into(),
            (*beta).into(),
            (*log_p).into(),
            (*q_value).into(),
        ]
    });
    let gene_table = DisplayTable::new(gene_columns, rows.collect());
    let tested = studies.iter().filter(|study| !study.log_p_values.is_empty());
    let plots = tested.map(|study| json!({ "name": study.name, "figure": study.draw_qq_plot() }));
    let context = json!({
        "site": site,
        "fdr": fdr,
        "counts": to_script_json(&DisplayTable::new(count_columns, counts.collect())),
        "genes": (!gene_table.is_empty()).then(|| to_script_json(&gene_table)),
        "omitted_count": genes.len().saturating_sub(MAX_LISTED_GENES),
        "studies": Vec::from_iter(plots),
    });
    render("qtl.html", context)
}

//! Colours that readers with any common colour blindness can tell apart.

pub const FOREGROUND: &str = "#1f2933";
pub const MUTED: &str = "#66727f";
pub const GUIDE_LINE: &str = "#9aa5b1";
pub const GRID: &str = "#e8ebef";
pub const WHITE: &str = "#fff";

/// Okabe and Ito's palette, with the yellow that is faint on white left out.
const SERIES: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000", "#8c8c8c"];

/// The colour of the series or credible set with this index.
pub fn get_series_colour(index: usize) -> &'static str {
    SERIES[index % SERIES.len()]
}

/// r² with the lead, in five classes from the lowest.
pub const R2_CLASSES: [&str; 5] = ["#b4bcc8", "#56b4e9", "#009e73", "#f0b429", "#d1380a"];
pub const UNKNOWN_R2: &str = "#dfe3e8";
pub const LEAD: &str = "#5b2a86";
pub const LEAD_LINE: &str = "#d5c4e6";
pub const GENE: &str = "#0072b2";
pub const TRACK: &str = "#52758f";
/// A component's activity, from the lowest, where its effect is positive and where negative.
pub const POSITIVE_SHADES: [&str; 5] = ["#f1f3f5", "#fde3cb", "#f9b97f", "#ee8b3a", "#b84a00"];
pub const NEGATIVE_SHADES: [&str; 5] = ["#f1f3f5", "#d6e8f5", "#9fcae8", "#5ba3d4", "#0a5f9c"];

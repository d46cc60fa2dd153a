//! The figures of a locus.

mod activity;
mod association;
pub(crate) mod genome;
mod landscape;
mod layout;
mod pips;
mod region;
mod scatter;

use std::fmt;

pub use self::pips::pip_plot;
use crate::locus::Focus;

/// A figure of a locus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Figure {
    /// Along the chromosome: associations, PIPs, genes and tracks.
    #[default]
    Region,
    /// One study's associations against another's.
    Comparison,
    /// The joint model's components in each study.
    Activity,
    /// Each z-score against that which the LD predicts.
    Ld,
}

impl Figure {
    /// Every figure.
    pub const ALL: [Self; 4] = [Self::Region, Self::Comparison, Self::Activity, Self::Ld];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Region => "region",
            Self::Comparison => "comparison",
            Self::Activity => "activity",
            Self::Ld => "ld",
        }
    }

    /// The data that it requires, as a noun phrase.
    pub fn describe_requirement(self) -> &'static str {
        match self {
            Self::Region => "a study that was fine-mapped, or a pair whose H4 reached --min-h4",
            Self::Comparison => "the associations of two studies",
            Self::Activity => "a joint fit with an active component",
            Self::Ld => "a study that was fine-mapped from statistics",
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The text is not the [name](Figure::name) of a figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the figures are {}", Figure::ALL.map(Figure::name).join(", "))]
pub struct ParseFigureError;

impl std::str::FromStr for Figure {
    type Err = ParseFigureError;

    fn from_str(name: &str) -> Result<Self, ParseFigureError> {
        Self::ALL.into_iter().find(|figure| figure.name() == name).ok_or(ParseFigureError)
    }
}

impl Focus<'_> {
    /// A figure as the text of an SVG file, if the locus has [its
    /// data](Figure::describe_requirement).
    pub fn draw(&self, figure: Figure) -> Option<String> {
        match figure {
            Figure::Region => region::draw(self),
            Figure::Comparison => scatter::draw_comparison(self),
            Figure::Activity => activity::draw(self.view),
            Figure::Ld => scatter::draw_ld_diagnostic(self),
        }
    }
}

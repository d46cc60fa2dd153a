#![doc = include_str!("../README.md")]

mod assemble;
mod axes;
pub mod chart;
mod commands;
mod error;
mod figures;
mod landscape;
pub mod locus;
mod numbers;
pub mod pages;
mod palette;
mod plot_data;
mod svg;
mod table;
mod ticks;

pub use commands::{LocusReport, ViewOptions, view_locus, write_chain_report, write_report};
pub use error::{Error, LocusList, Result};
pub use figures::{Figure, ParseFigureError, pip_plot};
pub use landscape::store_genes;
pub use plot_data::{create_plot_row, create_plot_row_without_ld};

//! Writing tables, as tab-separated text or as Parquet, and genotypes as PLINK 1.

mod log_p;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "genotypes")]
mod plink;
mod records;
#[cfg(feature = "parquet")]
mod row_groups;
mod tsv;

pub use self::log_p::LogP;
#[cfg(feature = "parquet")]
pub use self::parquet::{Column, Kind, ParquetWriter};
#[cfg(feature = "genotypes")]
pub use self::plink::BedWriter;
pub use self::records::{Record, read_records};
#[cfg(feature = "parquet")]
pub use self::row_groups::RowGroupWriter;
pub use self::tsv::{Cell, TsvWriter};
pub use crate::escape::{unescape_optional_text, unescape_text};

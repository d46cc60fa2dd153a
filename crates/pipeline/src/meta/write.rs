//! `meta.tsv` and `loci.tsv`.

use locuskit_analysis::MetaFit;
use locuskit_core_types::{Text, Variant};
use locuskit_io::output::{Cell, LogP, TsvWriter};
use locuskit_results::{ResultsDir, Status, none_if_empty};
use locuskit_runtime::RunLog;

use crate::Result;
use crate::error::MetaError;
use crate::warning::JobWarning;

const COLUMNS: &str = "locus variant_id chrom pos ref alt n_studies beta_fe se_fe p_fe beta_re se_re \
                       p_re tau2 q p_q i2 stat_re2 p_re2";

/// The main results of a meta-analysis.
#[derive(Clone, Debug)]
pub struct MetaSummary {
    /// The number of studies.
    pub study_count: usize,
    /// The associations that two or more studies have.
    pub pooled_count: usize,
    /// The associations that fewer have.
    pub unpooled_count: usize,
    /// The association with the largest RE2 statistic.
    pub strongest: PooledAssociation,
}

/// One variant's pooled effect on one phenotype.
#[derive(Clone, Debug)]
pub struct PooledAssociation {
    /// The locus's ID.
    pub locus: String,
    /// The variant's ID.
    pub variant_id: Text,
    /// The meta-analysis.
    pub fit: MetaFit,
}

pub(super) struct MetaWriter {
    variants: TsvWriter,
    loci: TsvWriter,
    study_count: usize,
    pooled_count: usize,
    unpooled_count: usize,
    missing_m_value_count: usize,
    strongest: Option<PooledAssociation>,
    /// The IDs of the first and the last locus, for an error.
    example_loci: Vec<String>,
}

impl MetaWriter {
    pub fn create<'a>(out: &ResultsDir, studies: impl Iterator<Item = &'a String>) -> Result<Self> {
        let m_columns: Vec<String> = studies.map(|study| format!("m_{study}")).collect();
        let columns = COLUMNS.split_whitespace().chain(m_columns.iter().map(String::as_str));
        Ok(Self {
            variants: TsvWriter::create(&out.file("meta.tsv"), &Vec::from_iter(columns))?,
            loci: out.table("loci.tsv", "locus study status reason n_variants n_sets")?,
            study_count: m_columns.len(),
            pooled_count: 0,
            unpooled_count: 0,
            missing_m_value_count: 0,
            strongest: None,
            example_loci: Vec::new(),
        })
    }

    /// Writes a locus, and those of its variants that have a fit.
    pub fn write_locus<'a>(
        &mut self,
        locus: &str,
        fits: impl Iterator<Item = (&'a Variant, Option<MetaFit>)>,
    ) -> Result<()> {
        self.example_loci.truncate(1);
        self.example_loci.push(locus.into());
        let mut count = 0;
        for (variant, fit) in fits {
            count += usize::from(fit.is_some());
            match fit {
                Some(fit) => self.write_variant(locus, variant, fit)?,
                None => self.unpooled_count += 1,
            }
        }
        self.pooled_count += count;
        let (status, reason) = match count {
            0 => (Status::Skipped, Some("no variant is in two studies")),
            _ => (Status::Ok, None),
        };
        Ok(self.loci.row(&[&locus, &"all", &status.as_str(), &reason, &count, &None::<usize>])?)
    }

    fn write_variant(&mut self, locus: &str, variant: &Variant, fit: MetaFit) -> Result<()> {
        let MetaFit { n_studies, fixed, random, heterogeneity, re2, m_values } = &fit;
        let [chrom, reference, alt] =
            [variant.chrom.as_str(), &variant.reference, &variant.alt].map(none_if_empty);
        let pos = variant.has_position().then_some(variant.pos);
        let [p_fe, p_re, p_q, p_re2] =
            [fixed.log_p, random.log_p, heterogeneity.log_p, re2.log_p].map(LogP);
        let groups: [&[&dyn Cell]; 5] = [
            &[&locus, &variant.id, &chrom, &pos, &reference, &alt, n_studies],
            &[&fixed.beta, &fixed.se, &p_fe],
            &[&random.beta, &random.se, &p_re],
            &[&heterogeneity.tau2, &heterogeneity.q, &p_q, &heterogeneity.i2],
            &[&re2.statistic, &p_re2],
        ];
        let mut cells = groups.concat();
        cells.extend(m_values.iter().map(|m| m as &dyn Cell));
        self.variants.row(&cells)?;

        self.missing_m_value_count += usize::from(m_values.iter().all(|m| m.is_nan()));
        if self.strongest.as_ref().is_none_or(|best| re2.statistic > best.fit.re2.statistic) {
            let (locus, variant_id) = (locus.into(), variant.id.clone());
            self.strongest = Some(PooledAssociation { locus, variant_id, fit });
        }
        Ok(())
    }

    /// Closes the tables, and records their counts in `log`.
    pub fn finish(self, log: &mut RunLog) -> Result<MetaSummary> {
        let Self { study_count, pooled_count, unpooled_count, .. } = self;
        let examples = self.example_loci.join(" and ");
        let strongest = self.strongest.ok_or(MetaError::NothingToPool { examples })?;
        self.variants.finish()?;
        self.loci.finish()?;
        if self.missing_m_value_count > 0 {
            log.warn(JobWarning::MissingMValues { count: self.missing_m_value_count });
        }
        let counts = serde_json::json!({ "pooled": pooled_count, "in_one_study": unpooled_count });
        log.set("summary", counts);
        Ok(MetaSummary { study_count, pooled_count, unpooled_count, strongest })
    }
}

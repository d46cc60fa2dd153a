//! Rows of statistics in 48 bytes each, plus their IDs and alleles.

use std::collections::BTreeMap;
use std::ops::Deref;

use locuskit_core_types::Text;
use rustc_hash::FxHashMap;

use crate::columns::VariantRef;
use crate::dropped::merge_counts;
use crate::{Count, DropReason, Tally};

/// One variant's statistics for one phenotype.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct SumstatsRecord {
    /// Beta; or z, where `se` is NaN.
    pub effect: f64,
    pub se: f64,
    /// The offset of the ID and alleles in [`RecordStore::text`].
    pub text: usize,
    pub n: f32,
    pub frequency: f32,
    pub imputation_quality: f32,
    /// Whether the p-value underflowed, so that |z| is only a lower bound.
    pub is_underflow: bool,
    /// Whether the effect allele is REF, where a column has REF.
    pub counts_reference: Option<bool>,
    pub pos: u32,
    /// The index into [`RecordStore::groups`].
    pub group: u32,
}

impl SumstatsRecord {
    #[inline]
    pub fn z(&self) -> f64 {
        if self.se.is_nan() { self.effect } else { self.effect / self.se }
    }
}

/// Strings, numbered in the order in which they are first seen.
#[derive(Clone, Debug, Default)]
pub(crate) struct StringInterner {
    names: Vec<String>,
    numbers: FxHashMap<Text, u32>,
    last: usize,
}

impl StringInterner {
    #[inline(always)]
    pub fn intern(&mut self, name: &str) -> u32 {
        // Names this short are compared faster inline than by a call to `memcmp`.
        let is_same = |last: &String| last.len() == name.len() && last.bytes().eq(name.bytes());
        if !self.names.get(self.last).is_some_and(is_same) {
            self.last = match self.numbers.get(name) {
                Some(&number) => number as usize,
                None => {
                    self.numbers.insert(name.into(), self.names.len() as u32);
                    self.names.push(name.into());
                    self.names.len() - 1
                }
            };
        }
        self.last as u32
    }

    /// Gives the name `to` to those that `matches` accepts.
    pub fn rename(&mut self, matches: impl Fn(&str) -> bool, to: &str) {
        for name in self.names.iter_mut().filter(|name| matches(name)) {
            *name = to.into();
        }
    }
}

impl Deref for StringInterner {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.names
    }
}

/// What many rows share, as indices into the store's lists of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RecordGroup {
    pub study: u32,
    pub phenotype: u32,
    pub chrom: u32,
}

/// A condition in a row that is reported as a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Anomaly {
    PValueMismatch,
    PValueUnderflow,
    AlleleCountsSwapped,
    NonAdditiveTerm,
}

#[derive(Clone, Debug, Default)]
pub(super) struct AnomalyCounts(pub BTreeMap<Anomaly, Count>);

impl AnomalyCounts {
    pub fn add(&mut self, anomaly: Anomaly, describe: impl FnOnce() -> String) {
        self.0.entry(anomaly).or_insert_with(|| Count { count: 0, first: describe() }).count += 1;
    }

    fn merge(&mut self, later: Self) {
        merge_counts(&mut self.0, later.0);
    }
}

/// The rows of a file, or of one batch of it.
#[derive(Clone, Debug, Default)]
pub(super) struct RecordStore {
    pub records: Vec<SumstatsRecord>,
    /// For each record: its ID, other allele and effect allele, each ended by a tab, and its alias,
    /// ended by a line feed.
    pub text: String,
    pub groups: Vec<RecordGroup>,
    group_numbers: FxHashMap<RecordGroup, u32>,
    pub studies: StringInterner,
    pub phenotypes: StringInterner,
    pub chroms: StringInterner,
    /// The most cases and controls in a row of each study.
    pub case_counts: Vec<[f64; 2]>,
    pub dropped: Tally,
    /// The indices of dropped rows among all rows, in ascending order.
    pub dropped_rows: Vec<usize>,
    /// The number of rows that were moved to a spool.
    pub n_spooled: usize,
    pub anomalies: AnomalyCounts,
    /// The number of rows whose p-value agrees with their z, and the number that do not.
    pub p_checks: [u64; 2],
}

impl RecordStore {
    #[inline]
    pub fn intern_group(&mut self, study: &str, phenotype: &str, chrom: &str) -> u32 {
        let group = RecordGroup {
            study: self.studies.intern(study),
            phenotype: self.phenotypes.intern(phenotype),
            chrom: self.chroms.intern(chrom),
        };
        if self.groups.last() == Some(&group) {
            return self.groups.len() as u32 - 1;
        }
        self.case_counts.resize(self.studies.len(), [f64::NAN; 2]);
        *self.group_numbers.entry(group).or_insert_with(|| {
            self.groups.push(group);
            self.groups.len() as u32 - 1
        })
    }

    pub fn count_cases(&mut self, group: u32, counts: [f64; 2]) {
        let maximum = &mut self.case_counts[self.groups[group as usize].study as usize];
        *maximum = [maximum[0].max(counts[0]), maximum[1].max(counts[1])];
    }

    /// Stores a site's text, and returns its offset.
    #[inline]
    pub fn push_site_text(&mut self, site: &VariantRef<'_>, alias: &str) -> usize {
        let start = self.text.len();
        for part in [site.id, site.other, site.effect] {
            match part.as_bytes() {
                &[base] => self.text.push(char::from(base & 0x7f)),
                _ => self.text.push_str(part),
            }
            self.text.push('\t');
        }
        if !alias.is_empty() {
            self.text.push_str(alias);
        }
        self.text.push('\n');
        start
    }

    /// All the text of a record, with its line feed.
    pub fn line(&self, record: &SumstatsRecord) -> &str {
        self.text[record.text..].split_inclusive('\n').next().unwrap_or("")
    }

    pub fn alias(&self, record: &SumstatsRecord) -> &str {
        let line = self.text[record.text..].lines().next().unwrap_or("");
        line.splitn(4, '\t').nth(3).unwrap_or("")
    }

    pub fn site(&self, record: &SumstatsRecord) -> VariantRef<'_> {
        let mut rest = &self.text[record.text..];
        let [id, other, effect] = [(); 3].map(|()| {
            let part = &rest[..rest.bytes().position(|byte| byte == b'\t').unwrap_or(rest.len())];
            rest = rest.get(part.len() + 1..).unwrap_or("");
            part
        });
        let chrom = &self.chroms[self.groups[record.group as usize].chrom as usize];
        VariantRef { id, chrom, pos: record.pos, other, effect }
    }

    /// The number of rows, dropped or not.
    pub fn n_rows(&self) -> usize {
        self.records.len() + self.dropped_rows.len() + self.n_spooled
    }

    /// Each record's index among all rows.
    pub fn file_rows(&self) -> impl Iterator<Item = usize> {
        let mut dropped = self.dropped_rows.iter().peekable();
        (0..self.n_rows()).filter(move |row| dropped.next_if_eq(&row).is_none())
    }

    pub fn drop_row(&mut self, reason: DropReason, describe: impl FnOnce() -> String) {
        self.dropped_rows.push(self.n_rows());
        self.dropped.add(reason, describe);
    }

    /// Adds the rows that follow in the file.
    pub fn append(&mut self, other: Self) {
        let renumber = |group: &RecordGroup| {
            let (study, phenotype) = (group.study as usize, group.phenotype as usize);
            let chrom = &other.chroms[group.chrom as usize];
            let number =
                self.intern_group(&other.studies[study], &other.phenotypes[phenotype], chrom);
            self.count_cases(number, other.case_counts[study]);
            number
        };
        let groups: Vec<u32> = other.groups.iter().map(renumber).collect();
        let (rows_before, text_before) = (self.n_rows(), self.text.len());
        self.dropped_rows.extend(other.dropped_rows.iter().map(|row| rows_before + row));
        self.records.extend(other.records.iter().map(|record| SumstatsRecord {
            text: text_before + record.text,
            group: groups[record.group as usize],
            ..*record
        }));
        self.text.push_str(&other.text);
        self.dropped.merge(other.dropped);
        self.anomalies.merge(other.anomalies);
        self.p_checks = [0, 1].map(|index| self.p_checks[index] + other.p_checks[index]);
    }
}

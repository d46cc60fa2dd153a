//! Writing the tables of posteriors. Cells are in the order of each table's schema.

use indexmap::IndexMap;
use locuskit_core_types::catalogue::{CHUNK, Catalogue, VariantSink};
use locuskit_core_types::{LdVerdict, StudyKind, Text, Variant};
use locuskit_io::output::{Column, Kind, LogP, ParquetWriter, TsvWriter};

use super::counts::FitCounts;
use crate::rows::{
    CatalogueRow, CredibleSetsRow, EffectsRow, LikelyRow, LociRow, TestedRow, VariantsRow,
};
use crate::table::format_strand;
use crate::{Error, FitRecord, Provenance, Reason, Result, ResultsDir, ResultsTable, SignalIds};

/// The smallest PIP in `likely.parquet`. A smaller one is within a pixel of a figure's axis.
pub const VISIBLE_PIP: f64 = 0.005;

/// The columns that identify a variant, which are those of the catalogue.
pub const VARIANT_COLUMNS: [(&str, Kind); 5] = {
    let [id, chrom, pos, reference, alt] = CatalogueRow::COLUMNS else { panic!("five columns") };
    [
        (id.name, id.kind),
        (chrom.name, chrom.kind),
        (pos.name, pos.kind),
        (reference.name, reference.kind),
        (alt.name, alt.kind),
    ]
};

/// The values of [`VARIANT_COLUMNS`] for `variants`.
pub fn variant_columns<'a>(variants: impl Iterator<Item = &'a Variant> + Clone) -> [Column; 5] {
    [
        Column::text(variants.clone().map(|variant| &variant.id)),
        Column::text(variants.clone().map(|variant| variant.chrom.as_str())),
        Column::integers(variants.clone().map(get_position)),
        Column::text(variants.clone().map(|variant| &variant.reference)),
        Column::text(variants.map(|variant| &variant.alt)),
    ]
}

/// `None`, which a text table writes as `NA`, if `text` is empty.
pub fn none_if_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

fn get_position(variant: &Variant) -> Option<u32> {
    variant.has_position().then_some(variant.pos)
}

/// The columns `locus` and `study` for `row_count` rows of `record`.
fn create_fit_columns(record: &FitRecord, row_count: usize) -> impl Iterator<Item = Column> {
    [&record.locus.id, &record.study].map(|name| Column::repeated(name, row_count)).into_iter()
}

/// Writes `loci.tsv`, `credible_sets.tsv`, `variants.parquet`, `effects.parquet`,
/// `likely.parquet`, `tested.parquet` and `catalogue.parquet`.
pub struct PosteriorWriter {
    loci: TsvWriter,
    sets: TsvWriter,
    variants: ParquetWriter,
    effects: ParquetWriter,
    tested: ParquetWriter,
    likely: ParquetWriter,
    counts: IndexMap<String, FitCounts>,
    first_locus: Option<String>,
    signal_ids: SignalIds,
    allows_no_fit: bool,
}

impl PosteriorWriter {
    /// Creates the tables, and records `provenance` in the `run.json` of `out`. `scan_catalogue`
    /// passes the job's variants, which must all have IDs, to its argument.
    pub fn create<E: From<Error>>(
        out: &ResultsDir,
        provenance: Provenance,
        scan_catalogue: impl FnOnce(VariantSink<'_, E>) -> Result<(), E>,
    ) -> Result<Self, E> {
        out.set_provenance(provenance);
        let mut catalogue = out.create_parquet::<CatalogueRow>()?;
        scan_catalogue(&mut |variants| {
            for chunk in variants.chunks(CHUNK) {
                catalogue.write(variant_columns(chunk.iter())).map_err(Error::from)?;
            }
            Ok(())
        })?;
        catalogue.finish().map_err(Error::from)?;
        Ok(Self {
            loci: out.create_tsv::<LociRow>()?,
            sets: out.create_tsv::<CredibleSetsRow>()?,
            variants: out.create_parquet::<VariantsRow>()?,
            effects: out.create_parquet::<EffectsRow>()?,
            tested: out.create_parquet::<TestedRow>()?,
            likely: out.create_parquet::<LikelyRow>()?,
            counts: IndexMap::new(),
            first_locus: None,
            signal_ids: out.signal_ids.clone(),
            allows_no_fit: out.division().is_partial(),
        })
    }

    /// Lets [`finish`](Self::finish) succeed although no locus was fitted.
    pub fn allow_no_fit(&mut self) {
        self.allows_no_fit = true;
    }

    /// Appends one study at one locus to every table.
    pub fn write(&mut self, catalogue: Catalogue<'_>, record: &FitRecord) -> Result<()> {
        self.first_locus.get_or_insert_with(|| record.locus.id.clone());
        let create_counts = || FitCounts { study: record.study.clone(), ..FitCounts::default() };
        let mut signal_ids = Vec::new();
        for signal in record.signals.iter().filter(|_| record.kind == StudyKind::Gwas) {
            let members = signal.set.iter().map(|&index| &catalogue[index]);
            let id = self.signal_ids.assign(&record.study, members, &signal_ids);
            signal_ids.push(id);
        }
        let counts = self.counts.entry(record.study.clone()).or_insert_with(create_counts);
        counts.add(catalogue, record, &signal_ids);
        self.write_locus(catalogue, record)?;
        self.write_tested(catalogue, record)?;
        self.write_signals(catalogue, record, &signal_ids)?;
        self.write_pips(catalogue, record)?;
        self.write_likely(catalogue, record)
    }

    fn write_locus(&mut self, catalogue: Catalogue<'_>, record: &FitRecord) -> Result<()> {
        let FitRecord { locus, details, .. } = record;
        let window = locus.window.as_ref();
        let discordant: Vec<&str> =
            details.discordant.iter().map(|&index| catalogue[index].id.as_str()).collect();
        Ok(self.loci.row(&[
            &locus.id,
            &record.study,
            &record.status.as_str(),
            &record.reason.as_ref().map(Reason::as_str),
            &record.n_variants(),
            &record.signals.len(),
            &record.kind.as_str(),
            &locus.name,
            &window.map(|window| &window.chrom),
            &window.map(|window| window.start),
            &window.map(|window| window.end),
            &locus.tss,
            &locus.strand.map(format_strand),
            &details.n,
            &details.converged,
            // With four decimals, since ELBOs are compared by their differences.
            &details.elbo.map(|elbo| format!("{elbo:.4}")),
            &details.ld_mismatch,
            &details.ld_verdict.map(LdVerdict::as_str),
            &none_if_empty(&discordant.join(",")),
            &details.left_out.count,
            &details.left_out.lead.map(|index| &catalogue[index].id),
            &details.lead.map(|lead| &catalogue[lead.index].id),
            &details.lead.map(|lead| lead.z),
        ])?)
    }

    fn write_tested(&mut self, catalogue: Catalogue<'_>, record: &FitRecord) -> Result<()> {
        let ranges: Vec<_> = record.tested.iter().flat_map(|range| catalogue.rows(range)).collect();
        Ok(self.tested.write(create_fit_columns(record, ranges.len()).chain([
            Column::integers(ranges.iter().map(|range| range.start)),
            Column::integers(ranges.iter().map(|range| range.end - range.start)),
        ]))?)
    }

    fn write_signals(
        &mut self,
        catalogue: Catalogue<'_>,
        record: &FitRecord,
        signal_ids: &[Option<Text>],
    ) -> Result<()> {
        for (signal, number) in record.signals.iter().zip(1_u32..) {
            for &index in &signal.set {
                let (variant, effect) = (&catalogue[index], record.get_effect(index));
                self.sets.row(&[
                    &record.locus.id,
                    &record.study,
                    &number,
                    &variant.id,
                    &none_if_empty(variant.chrom.as_str()),
                    &get_position(variant),
                    &none_if_empty(&variant.reference),
                    &none_if_empty(&variant.alt),
                    &record.pip(index),
                    &signal.purity,
                    &catalogue.row(index),
                    &effect.map(|effect| effect.beta),
                    &effect.map(|effect| effect.se),
                    &effect.map(|effect| effect.z),
                    &effect.map(|effect| LogP(effect.log_p)),
                    &effect.map(|effect| effect.frequency),
                    &signal_ids.get(number as usize - 1).and_then(Option::as_ref),
                ])?;
            }
            let rows = signal.rows.iter();
            self.effects.write(create_fit_columns(record, rows.len()).chain([
                Column::integers(rows.clone().map(|_| number)),
                Column::text(rows.clone().map(|row| &catalogue[row.variant].id)),
                Column::doubles(rows.clone().map(|row| row.alpha)),
                Column::doubles(rows.clone().map(|row| row.lbf)),
                Column::singles(rows.clone().map(|row| row.r_lead)),
                Column::integers(rows.map(|row| catalogue.row(row.variant))),
            ]))?;
        }
        Ok(())
    }

    fn write_pips(&mut self, catalogue: Catalogue<'_>, record: &FitRecord) -> Result<()> {
        // A variant in two sets gets the number of the first.
        let mut set_numbers = vec![None; record.pips.len()];
        for (signal, number) in record.signals.iter().zip(1_u32..) {
            for index in &signal.set {
                if let Ok(offset) = record.pips.binary_search_by_key(index, |row| row.0) {
                    set_numbers[offset].get_or_insert(number);
                }
            }
        }
        let indices = record.pips.iter().map(|row| row.0);
        let variants = variant_columns(indices.clone().map(|index| &catalogue[index]));
        Ok(self.variants.write(create_fit_columns(record, indices.len()).chain(variants).chain(
            [
                Column::doubles(record.pips.iter().map(|row| row.1)),
                Column::integers(set_numbers),
                Column::integers(indices.map(|index| catalogue.row(index))),
            ],
        ))?)
    }

    fn write_likely(&mut self, catalogue: Catalogue<'_>, record: &FitRecord) -> Result<()> {
        let rows: Vec<_> = record.pips.iter().filter(|row| row.1 >= VISIBLE_PIP).collect();
        if rows.is_empty() {
            return Ok(());
        }
        Ok(self.likely.write(create_fit_columns(record, rows.len()).chain([
            Column::integers(rows.iter().map(|row| get_position(&catalogue[row.0]))),
            Column::integers(rows.iter().map(|row| catalogue.row(row.0))),
            Column::singles(rows.iter().map(|row| row.1 as f32)),
        ]))?)
    }

    /// Closes the tables, and returns the counts of each study.
    ///
    /// It is an error if the job has loci and none was fitted, unless it is a shard.
    pub fn finish(self) -> Result<Vec<FitCounts>> {
        if let (Some(locus), Some((study, counts))) = (self.first_locus, self.counts.first())
            && !self.allows_no_fit
            && self.counts.values().all(|counts| counts.unfitted == counts.loci)
        {
            return Err(Error::NoFittedLocus {
                fit_count: self.counts.values().map(|counts| counts.loci).sum(),
                locus,
                study: study.clone(),
                reason: counts.first_reason.as_ref().map(Reason::to_string).unwrap_or_default(),
            });
        }
        for table in [self.loci, self.sets] {
            table.finish()?;
        }
        for table in [self.variants, self.effects, self.tested, self.likely] {
            table.finish()?;
        }
        Ok(self.counts.into_values().collect())
    }
}

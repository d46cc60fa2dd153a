//! Figures 3 and S5 of Wang et al. (2021): an EMS that is trained on GTEx's labels ranks held-out
//! eQTLs, reporter-assay hits and UK Biobank's variants for blood traits.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;

use anyhow::{Context as _, Result};
use locuskit_annotations::{Annotations, GeneModels};
use locuskit_core_types::stored::Stored;
use locuskit_core_types::{Chrom, Region, Variant};
use locuskit_ems::evaluate::{LabelledRanking, PercentileBin};
use locuskit_ems::{Model, Scorer, TissueModel, VariantGenePair};
use locuskit_io::annotations::Chain;
use locuskit_io::output::read_records;
use locuskit_report::chart::{Chart, Panel, Series};
use rand::seq::SliceRandom;

use super::ExperimentContext;
use super::claims::Claim;
use crate::context::Context;
use crate::eqtls::{
    GENCODE_V26, GENOME_TRACKS, GTEX_LABELS, REPORTER_QTLS, create_sources, find_labelled_target,
    read_gtex_labels,
};

const CHAIN: &str = "data/genomewide/hg19ToHg38.over.chain.gz";
/// As in the paper, negatives are sampled until each comparison has this many variants or pairs.
const SAMPLE_SIZE: usize = 100_000;
/// The number of GTEx's positives that are sampled: that of the paper's whole blood.
const GTEX_POSITIVES: usize = 2_255;
const WINDOW: u32 = 1_000_000;
const BLOOD_TRAITS: &str = "Baso Eosino Hb Ht Lym MCH MCHC MCV Mono Neutro Plt RBC WBC";

/// A position on GRCh38.
type Site = (Chrom, u32);

/// Variants, the first `positive_count` of which are positives, and their pairs with genes.
struct Comparison {
    name: &'static str,
    variants: Vec<Variant>,
    positive_count: usize,
    pairs: Vec<VariantGenePair>,
    /// Whether the pairs have real genes, as opposed to the constant distance.
    has_genes: bool,
}

pub fn run(experiment: &ExperimentContext<'_>) -> Result<Vec<Claim>> {
    let context = experiment.context;
    context.run_locuskit(&format!(
        "ems train @{GTEX_LABELS} --genes @{GENCODE_V26} --annotations @{GENOME_TRACKS} \
         --chain @{CHAIN} --seed {} --out gtex",
        experiment.args.seed
    ))?;
    let mut model = Model::from_bytes(&std::fs::read(context.temp_path("gtex/model.ems"))?)?;
    let mut sources = create_sources(context, GENCODE_V26, &[GENOME_TRACKS])?;
    for track in &mut sources.tracks {
        track.chain = Some(context.shared_path(CHAIN));
    }
    let annotations = Annotations::load(&sources)?;
    let scorers = [
        ("ems", Scorer::new(model.tissues.remove(0).1, &annotations.annotator)?),
        ("builtin", Scorer::new(TissueModel::builtin().clone(), &annotations.annotator)?),
    ];

    let mut metrics = experiment
        .create_table("metrics", "data score n_positives auroc auprc top_enrichment se")?;
    let mut enrichment = experiment.create_table(
        "enrichment",
        "data score from_percentile n_pairs n_positives enrichment se",
    )?;
    let (mut claims, mut panels) = (Vec::new(), Vec::new());
    for comparison in create_comparisons(experiment, &annotations)? {
        let data = comparison.name;
        let mut panel = Panel::new(data).x("From percentile").y("Enrichment").log_y().level(1.0);
        let (mut auprcs, mut labels) = (BTreeMap::new(), Vec::new());
        for (score, ranking) in comparison.rank_scores(&scorers)? {
            let mut bins = ranking.compute_percentile_bins();
            labels = bins.iter().map(|bin| bin.percentiles.0.to_string()).collect();
            let values = Vec::from_iter(bins.iter().map(PercentileBin::compute_enrichment));
            let points = (0..).map(f64::from).zip(values.iter().map(|value| value.0));
            panel = panel
                .series(Series::points(score, points).errors(values.iter().map(|value| value.1)));
            bins.retain(|bin| bin.size() > 0);
            for bin in &bins {
                let ((value, se), hits) = (bin.compute_enrichment(), bin.counts.positives_in);
                enrichment.row(&[
                    &data,
                    &score,
                    &bin.percentiles.0,
                    &bin.size(),
                    &hits,
                    &value,
                    &se,
                ])?;
            }
            let (top, se) = bins.last().context("the ranking is empty")?.compute_enrichment();
            let (count, auroc, auprc) =
                (comparison.positive_count, ranking.compute_auroc(), ranking.compute_auprc());
            metrics.row(&[&data, &score, &count, &auroc, &auprc, &top, &se])?;
            println!(
                "{data}, {score}: {count} positives, AUROC {auroc:.3}, AUPRC {auprc:.3}, top bin {top:.1} (SE {se:.1})"
            );
            auprcs.insert(score, auprc);
        }
        let (baseline, value) =
            auprcs.get("distance").map_or(("chance", 0.5), |&x| ("distance", x));
        let text = format!("{data}: the EMS has a higher AUPRC than {baseline}");
        claims.push(Claim::require_greater(text, auprcs["ems"], value));
        panels.push(panel.categories(labels));
    }
    metrics.finish()?;
    enrichment.finish()?;
    experiment.write_chart("enrichment", Chart::new(panels).panel_size(480, 300))?;
    Ok(claims)
}

impl Comparison {
    /// The ranking of the variants by their best pair, under each scorer and by distance.
    fn rank_scores<'a>(
        &self,
        scorers: &[(&'a str, Scorer)],
    ) -> Result<Vec<(&'a str, LabelledRanking)>> {
        let rank = |scores: Vec<f64>| {
            let mut best = vec![f64::MIN; self.variants.len()];
            for (pair, score) in self.pairs.iter().zip(scores) {
                best[pair.variant] = best[pair.variant].max(score);
            }
            LabelledRanking::new(best.into_iter().zip((0..).map(|j| j < self.positive_count)))
        };
        let mut rankings = Vec::new();
        for (name, scorer) in scorers {
            let scores = scorer.score(&self.variants, &self.pairs)?;
            rankings.push((*name, rank(scores.iter().map(|score| score.ems).collect())));
        }
        if self.has_genes {
            let distances =
                self.pairs.iter().map(|p| p.target.distance(self.variants[p.variant].pos));
            rankings.push((
                "distance",
                rank(distances.map(|d| d.map_or(f64::MIN, |d| -f64::from(d))).collect()),
            ));
        }
        Ok(rankings)
    }

    /// `hits` against the first of `background`, with each gene within [`WINDOW`] or, without
    /// `genes`, at the constant distance.
    fn from_hits(
        name: &'static str,
        hits: BTreeSet<Site>,
        background: &[Site],
        genes: Option<&GeneModels>,
    ) -> Self {
        let negatives = background.iter().filter(|site| !hits.contains(site));
        let variants =
            Vec::from_iter(hits.iter().chain(negatives).take(SAMPLE_SIZE).map(create_variant));
        let mut pairs = Vec::new();
        for (variant, Variant { chrom, pos, .. }) in variants.iter().enumerate() {
            match genes {
                Some(genes) => pairs.extend(
                    (genes.find_near(chrom, *pos, WINDOW).iter())
                        .map(|&gene| VariantGenePair { variant, target: genes[gene].to_target() }),
                ),
                None => pairs.push(VariantGenePair::without_gene(variant, *pos)),
            }
        }
        Self { name, variants, positive_count: hits.len(), pairs, has_genes: genes.is_some() }
    }
}

fn create_variant((chrom, pos): &Site) -> Variant {
    Variant::new("", chrom.clone(), *pos, "", "")
}

fn create_comparisons(
    experiment: &ExperimentContext<'_>,
    annotations: &Annotations,
) -> Result<[Comparison; 4]> {
    let (context, genes, mut rng) =
        (experiment.context, &annotations.genes, experiment.create_rng(0));
    let (mut positives, mut negatives) = (Vec::new(), Vec::new());
    for locus in read_gtex_labels(context)? {
        let Some(target) = find_labelled_target(&locus, genes) else { continue };
        for (variant, label) in locus.variants.into_iter().zip(locus.pip) {
            let pairs = if label > 0.0 { &mut positives } else { &mut negatives };
            pairs.push(((variant.chrom, variant.pos), target));
        }
    }
    let (positives, _) = positives.partial_shuffle(&mut rng, GTEX_POSITIVES);
    let (negatives, _) = negatives.partial_shuffle(&mut rng, 2 * SAMPLE_SIZE);
    let sampled = || positives.iter().chain(&*negatives).take(SAMPLE_SIZE);
    let gtex = Comparison {
        name: "GTEx eQTLs",
        variants: sampled().map(|(site, _)| create_variant(site)).collect(),
        positive_count: positives.len(),
        pairs: sampled()
            .zip(0..)
            .map(|(&(_, target), variant)| VariantGenePair { variant, target })
            .collect(),
        has_genes: true,
    };

    let mut seen = BTreeSet::new();
    let background = Vec::from_iter(
        negatives.iter().map(|pair| pair.0.clone()).filter(|s| seen.insert(s.clone())),
    );
    let exons = annotations
        .annotator
        .filter_features(|f| ["exon", "splice_region"].contains(&f.name.as_str()));
    let remove_exonic = |sites: Vec<Site>| -> Result<Vec<Site>> {
        let values = exons.annotate(&Vec::from_iter(sites.iter().map(create_variant)))?;
        Ok(sites
            .into_iter()
            .zip(values.rows())
            .filter(|(_, row)| row.sum() == 0.0)
            .map(|s| s.0)
            .collect())
    };
    let blood = remove_exonic(read_blood_variants(context)?)?.into_iter().collect();
    Ok([
        gtex,
        Comparison::from_hits(
            "Saturation mutagenesis",
            read_mutagenesis_hits(context)?,
            &background,
            None,
        ),
        Comparison::from_hits(
            "Reporter-assay QTLs",
            read_reporter_qtls(context)?,
            &background,
            None,
        ),
        Comparison::from_hits("Blood traits", blood, &remove_exonic(background)?, Some(genes)),
    ])
}

/// The positions at which some allele is significant after Bonferroni's correction.
fn read_mutagenesis_hits(context: &Context) -> Result<BTreeSet<Site>> {
    let mut rows = read_records(&context.shared_path("data/truth/kircher2019_satmut.tsv.gz"))?;
    rows.retain(|row| row["Release"] == "GRCh38");
    let hits = rows.iter().filter(|row| row.number("pValue") < 0.05 / rows.len() as f64);
    Ok(hits.map(|row| (Chrom::new(&row["Chrom"]), row.number("Pos") as u32)).collect())
}

fn read_reporter_qtls(context: &Context) -> Result<BTreeSet<Site>> {
    let chain = Chain::read(&context.shared_path(CHAIN))?;
    let rows = read_records(&context.shared_path(REPORTER_QTLS))?;
    let lifted = rows.iter().filter_map(|row| {
        let pos = row.number("SNPabspos") as u32;
        let site = Region { chrom: Chrom::new(&row["chr"]), start: pos, end: pos };
        let [(lifted, _)] = chain.lift(&site).try_into().ok()?;
        Some((lifted.chrom, lifted.start))
    });
    Ok(lifted.collect())
}

/// The variants with a PIP above 0.9 for some blood trait.
fn read_blood_variants(context: &Context) -> Result<Vec<Site>> {
    let path = context.shared_path("data/truth/ukbb_susie_variants.hg38.tsv.gz");
    let mut sites = Vec::new();
    for line in locuskit_io::input::open(&path)?.lines() {
        let line = line?;
        if let [chrom, start, _, _, _, _, _, name, pip] = Vec::from_iter(line.split('\t'))[..]
            && BLOOD_TRAITS.split(' ').any(|blood_trait| blood_trait == name)
            && pip.parse::<f64>()? > 0.9
        {
            sites.push((Chrom::new(chrom), start.parse::<u32>()? + 1));
        }
    }
    Ok(sites)
}

//! What motifs add on chromosome 22: to the gain on GEUVADIS's credible sets, and to the ranking
//! of reporter-assay QTLs against matched variants. And whether they give those QTLs' direction.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, ensure};
use locuskit_annotations::MotifScanner;
use locuskit_core_types::{Chrom, Variant};
use locuskit_ems::evaluate::MeanEstimate;
use locuskit_ems::{Scorer, VariantGenePair};
use locuskit_features::{Annotator, Feature, Kind};
use locuskit_io::output::read_records;

use super::{estimate_difference, finemap_geuvadis};
use crate::context::Context;
use crate::eqtls::{
    EqtlLocus, GENCODE_V19, REPORTER_QTLS, compute_set_gains, load_annotations, read_fitted_loci,
    train_scorer,
};

const TRACKS: [&str; 3] =
    ["data/annotations/*Peak.gz", "data/sequence/*.fa.gz", "data/sequence/*.jaspar.gz"];
/// Larger numbers of overlapping tracks are one stratum.
const MAX_MATCHED_TRACKS: f32 = 12.0;
/// The ETS, AP-1 and CREB families, which activate reporter constructs.
const ACTIVATOR_MOTIFS: [&str; 6] = ["GABPA", "ELK1", "ELF1", "FOS::JUN", "NFE2", "CREB1"];

/// A variant whose alleles differ in a reporter assay.
struct ReporterQtl {
    variant: Variant,
    is_alt_stronger: bool,
}

pub fn run(context: &Context) -> Result<()> {
    let annotations = load_annotations(context, GENCODE_V19, &TRACKS)?;
    let annotator = &annotations.annotator;
    let loci = read_fitted_loci(&finemap_geuvadis(context)?, &annotations.genes)?;
    let examples = Vec::from_iter(loci.iter().filter_map(EqtlLocus::create_example));
    let no_sequence = annotator.filter_features(|feature| feature.category != Feature::SEQUENCE);
    let scorers = [train_scorer(&examples, annotator)?, train_scorer(&examples, &no_sequence)?];
    let [with, without] = scorers.each_ref().map(|scorer| compute_set_gains(&loci, scorer));
    let MeanEstimate { mean, se } = estimate_difference(&with?, &without?);
    println!("credible sets: the default recipe gains {mean:+.4} (SE {se:.4}) from motifs");
    ensure!(mean >= -2.0 * se, "motifs lower the held-out gain");
    let motif_effect = annotator.filter_features(|feature| feature.name == Feature::MOTIF_EFFECT);
    let MeanEstimate { mean, se } = estimate_forced_gain(&loci, &scorers[1], &motif_effect)?;
    println!("  motif_effect, always used: {mean:+.4} (SE {se:.4})");

    let qtls = read_reporter_qtls(context)?;
    let MatchedVariants { variants, controls } = match_reporter_hits(&qtls, &loci, &no_sequence)?;
    // For each hit, the fraction of its controls that have a lower score.
    let rank_hits = |scores: Vec<f64>| {
        let ranks = controls.iter().zip(&scores).map(|(controls, &hit)| {
            let compare = |&j: &usize| f64::from(hit > scores[j]) - f64::from(hit < scores[j]);
            0.5 + 0.5 * controls.iter().map(compare).sum::<f64>() / controls.len() as f64
        });
        Vec::from_iter(ranks)
    };
    println!("{} reporter-assay QTLs against matched variants:", controls.len());
    let effects = motif_effect.annotate(&variants)?.into_iter().map(f64::from);
    let auroc = MeanEstimate::from_values(rank_hits(effects.collect()));
    println!("  motif_effect: AUROC {:.3} (SE {:.3})", auroc.mean, auroc.se);
    let pairs = variants.iter().enumerate().map(|(j, v)| VariantGenePair::without_gene(j, v.pos));
    let pairs = Vec::from_iter(pairs);
    let [with, without] = scorers.each_ref().map(|scorer| -> Result<_> {
        Ok(rank_hits(scorer.score(&variants, &pairs)?.iter().map(|s| s.normalized).collect()))
    });
    let MeanEstimate { mean, se } = estimate_difference(&with?, &without?);
    println!("  the EMS's AUROC changes by {mean:+.3} (SE {se:.3}) with motifs");
    check_directions(&qtls, &annotations.motifs)?;
    ensure!(
        (auroc.mean - 0.5).abs() < 3.0 * auroc.se,
        "the AUROC of motif_effect differs from 0.5, which contradicts docs/ems.md"
    );
    Ok(())
}

/// Checks that the allele with an activator's motif is mostly the stronger one in the assay.
fn check_directions(qtls: &[ReporterQtl], scanner: &MotifScanner) -> Result<()> {
    let agreements = Vec::from_iter(qtls.iter().filter_map(|qtl| {
        let changes = scanner.find_changes(&qtl.variant);
        let motif = changes.iter().find(|motif| ACTIVATOR_MOTIFS.contains(&motif.name))?;
        Some((motif.change > 0.0) == qtl.is_alt_stronger)
    }));
    let (count, total) = (agreements.iter().filter(|&&agrees| agrees).count(), agreements.len());
    println!("  the allele with an activator's motif is the stronger in {count} of {total}");
    let z = (2.0 * count as f64 - total as f64) / (total as f64).sqrt();
    ensure!(z > 2.0, "the motifs that are made or broken do not give the assay's direction");
    Ok(())
}

/// The held-out gain of multiplying the prior by (1 + `feature`) to a power, which is chosen for
/// each fifth of the sets on the others.
fn estimate_forced_gain(
    loci: &[EqtlLocus],
    scorer: &Scorer,
    feature: &Annotator,
) -> Result<MeanEstimate> {
    let powers = Vec::from_iter((0..=12).map(|step| 0.25 * f64::from(step)));
    // For each power, each set's gain.
    let mut gains = vec![Vec::new(); powers.len()];
    for locus in loci.iter().filter(|locus| locus.posterior.signals().next().is_some()) {
        let (weights, values) =
            (locus.compute_weights(scorer)?, feature.annotate(&locus.variants)?);
        let mean =
            MeanEstimate::from_values(values.iter().filter(|x| !x.is_nan()).map(|&x| x.into()))
                .mean;
        let values = values.mapv(|value| if value.is_nan() { mean } else { value.into() });
        for (gains, &power) in gains.iter_mut().zip(&powers) {
            let tilted = weights.iter().zip(&values).map(|(w, x)| w * (1.0 + x).powf(power));
            gains.extend(locus.compute_gains(&Vec::from_iter(tilted)));
        }
    }
    let set_count = gains[0].len();
    let find_fold = |set: usize| 5 * set / set_count;
    let changes = (0..set_count).map(|set| {
        let others = || (0..set_count).filter(move |&other| find_fold(other) != find_fold(set));
        let totals = gains.iter().map(|gains| others().map(|other| gains[other]).sum::<f64>());
        gains[locuskit_numeric::order::argmax(totals).unwrap_or(0)][set] - gains[0][set]
    });
    Ok(MeanEstimate::from_values(changes))
}

/// The hits, then GEUVADIS's other SNVs.
struct MatchedVariants {
    variants: Vec<Variant>,
    /// For each hit, the indices of its controls.
    controls: Vec<Vec<usize>>,
}

/// A hit's controls overlap the same number of tracks, and agree in DNase peak and in promoter.
fn match_reporter_hits(
    qtls: &[ReporterQtl],
    loci: &[EqtlLocus],
    annotator: &Annotator,
) -> Result<MatchedVariants> {
    let mut variants = Vec::from_iter(qtls.iter().map(|qtl| qtl.variant.clone()));
    let (hit_count, mut positions) =
        (variants.len(), BTreeSet::from_iter(variants.iter().map(|v| v.pos)));
    let snvs = loci
        .iter()
        .flat_map(|locus| &locus.variants)
        .filter(|v| v.reference.len() + v.alt.len() == 2);
    variants.extend(snvs.filter(|variant| positions.insert(variant.pos)).cloned());

    let annotate =
        |is_kept: fn(&Feature) -> bool| annotator.filter_features(is_kept).annotate(&variants);
    let tracks = annotate(|feature| feature.kind == Kind::Binary && !feature.is_gene_part())?;
    let flags = annotate(|feature| ["promoter", "GM12878.DNase"].contains(&feature.name.as_str()))?;
    let find_stratum = |j: usize| {
        [tracks.row(j).sum().min(MAX_MATCHED_TRACKS), flags[[j, 0]], flags[[j, 1]]]
            .map(|x| x as u32)
    };
    let mut strata = BTreeMap::<_, Vec<usize>>::new();
    for j in hit_count..variants.len() {
        strata.entry(find_stratum(j)).or_default().push(j);
    }
    let controls = (0..hit_count).map(|j| strata.get(&find_stratum(j)).cloned());
    let controls: Option<Vec<_>> = controls.collect();
    let controls = controls.context("a hit has no matched variant")?;
    Ok(MatchedVariants { variants, controls })
}

fn read_reporter_qtls(context: &Context) -> Result<Vec<ReporterQtl>> {
    let rows = read_records(&context.shared_path(REPORTER_QTLS))?;
    let qtls = rows.iter().filter(|row| row["chr"] == "chr22").map(|row| {
        let pos = row.number("SNPabspos") as u32;
        ReporterQtl {
            variant: Variant::new("", Chrom::new("22"), pos, &row["ref"], &row["alt"]),
            is_alt_stronger: row.number("k562.alt.mean") > row.number("k562.ref.mean"),
        }
    });
    Ok(qtls.collect())
}

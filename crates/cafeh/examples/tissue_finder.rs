//! A small custom tool: for each of 30 simulated genes, name the tissue that a GWAS acts through.
//!
//! The tissues come as genotypes and expression, and the GWAS as z-scores with no LD of its own.

use std::error::Error;

use locuskit_cafeh::core_types::stored::Stored;
use locuskit_cafeh::{
    Associations, CafehParams, Covariates, Fit, Genotypes, Kind, Ld, LdOrigin, Learned, Studies,
    Study,
};
use locuskit_numeric::order::argmax;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const TISSUES: [&str; 3] = ["liver", "blood", "muscle"];
const DONORS: usize = 400;
const VARIANTS: usize = 300;

struct SimulatedLocus {
    genotypes: Genotypes,
    tissues: Vec<Associations>,
    gwas: Vec<f64>,
    /// The tissue whose causal variant the GWAS shares.
    truth: usize,
}

impl SimulatedLocus {
    fn simulate(rng: &mut ChaCha8Rng) -> Result<Self, Box<dyn Error>> {
        let mut dosages = Array2::<f64>::zeros((DONORS, VARIANTS));
        for mut donor in dosages.rows_mut() {
            for _ in 0..2 {
                // Each allele usually copies its neighbour, which makes LD.
                let mut allele = rng.random_bool(0.3);
                for dosage in &mut donor {
                    allele = if rng.random_bool(0.9) { allele } else { rng.random_bool(0.3) };
                    *dosage += f64::from(allele);
                }
            }
        }
        let genotypes = Genotypes::from_array(dosages.view(), Covariates::intercept(DONORS))?;
        let causal = TISSUES.map(|_| rng.random_range(0..VARIANTS));
        let truth = rng.random_range(0..TISSUES.len());
        let mut associate = |variant: usize| {
            let mut noise = || rng.sample::<f64, _>(StandardNormal);
            let values: Vec<f64> =
                dosages.column(variant).iter().map(|x| 0.6 * x + noise()).collect();
            genotypes.associations(&values)
        };
        let tissues = causal.into_iter().map(&mut associate).collect::<Result<_, _>>()?;
        let gwas = associate(causal[truth])?.z;
        Ok(Self { genotypes, tissues, gwas, truth })
    }

    /// The tissues, then the GWAS, which uses the donors' LD as its reference panel.
    fn create_studies(&self) -> Vec<Study<'_>> {
        let ld: &dyn Ld = &self.genotypes;
        let origin = LdOrigin::Panel { samples: Some(DONORS) };
        let gwas = Study { z: &self.gwas, n: None, ld, origin };
        self.tissues.iter().map(|tissue| tissue.study(ld)).chain([gwas]).collect()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let genes =
        (0..30).map(|_| SimulatedLocus::simulate(&mut rng)).collect::<Result<Vec<_>, _>>()?;
    let studies: Vec<Vec<Study<'_>>> = genes.iter().map(SimulatedLocus::create_studies).collect();
    let kinds = [Kind::Qtl, Kind::Qtl, Kind::Qtl, Kind::Gwas];
    let loci: Vec<Studies<'_>> = studies.iter().map(|s| Studies::new(s).kinds(kinds)).collect();

    // Estimate how often these studies share signals, then fit each gene with that prior.
    let first = CafehParams::default().check()?;
    let statistics = loci.iter().map(|locus| first.gather(locus)).collect::<Result<Vec<_>, _>>()?;
    let solver = CafehParams::default().learned(Learned::from_loci(&statistics)).check()?;

    for (number, (locus, gene)) in loci.iter().zip(&genes).enumerate() {
        // A fit can be stored and opened again.
        let fit = Fit::from_bytes(&solver.fit(locus)?.to_bytes()?)?;
        let with_gwas = |tissue: usize| fit.p_any[[tissue, TISSUES.len()]];
        let best = argmax((0..TISSUES.len()).map(with_gwas)).ok_or("there are no tissues")?;
        let (predicted, truth) = (TISSUES[best], TISSUES[gene.truth]);
        println!("gene {number:2}: {predicted:6} (p_any {:.2}); truth: {truth}", with_gwas(best));
    }
    Ok(())
}

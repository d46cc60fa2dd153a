//! Fine-maps one gene in each study of a project, and draws the PIPs.
//!
//! `cargo run --release -p locuskit-pipeline --example locus_figure -- PROJECT.toml GENE > pips.svg`

use locuskit_pipeline::{Dataset, Error, LocusData, Options, Project};
use locuskit_susie::SusieParams;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, project, gene] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: locus_figure PROJECT.toml GENE".into());
    };
    let options = Options { only: vec![gene.clone()], ..Options::default() };
    let dataset = Dataset::load(&Project::read(project.as_ref())?, &options)?;
    let susie = SusieParams::default().check()?;

    let draw = |locus: &LocusData<'_>| {
        let mut fits = Vec::new();
        for study in &locus.studies {
            let name = study.info.name.as_str();
            match study.solver_input() {
                Ok(input) => fits.push((name, susie.fit(&input, None).map_err(Error::new)?)),
                Err(reason) => eprintln!("{name} is not fitted: {reason}"),
            }
        }
        let posteriors: Vec<_> = fits.iter().map(|(name, fit)| (*name, &fit.posterior)).collect();
        let positions: Vec<u32> = locus.variants.iter().map(|variant| variant.pos).collect();
        Ok(locuskit_report::pip_plot(&posteriors, Some(&positions)))
    };
    Ok(dataset.map_loci("Fine-mapping", draw, |svg| {
        println!("{svg}");
        Ok(())
    })?)
}

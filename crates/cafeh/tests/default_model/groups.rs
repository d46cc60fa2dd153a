//! Studies that fall into groups, each with its own causal variants.

use locuskit_cafeh::{CafehParams, Learned, Studies};

use crate::simulate::TestCohort;

/// A prior estimated from pairs of linked variants expects every study to have a signal nearby.
/// That must not add a second signal to a study whose causal variant is distant.
#[test]
fn distant_groups_do_not_share_under_prior_estimated_from_linked_groups() {
    let locus = |seed: u64| {
        let mut cohort = TestCohort::new(400, seed);
        let (first, second) = ([(100, 7.0)], [(if seed < 15 { 250 } else { 103 }, 7.0)]);
        let traits = cohort.simulate_traits(&[&first, &first, &second, &second]);
        (cohort, traits)
    };
    let loci: Vec<_> = (0..45).map(locus).collect();
    let studies: Vec<_> =
        loci.iter().map(|(cohort, traits)| cohort.create_studies(traits)).collect();
    let fixed_prior_model = CafehParams::default().check().unwrap();
    let gathered: Vec<_> =
        studies.iter().map(|s| fixed_prior_model.gather(&Studies::new(s)).unwrap()).collect();
    let model = CafehParams::default().learned(Learned::from_loci(&gathered)).check().unwrap();
    let fits = studies[..15].iter().map(|studies| model.fit(&Studies::new(studies)).unwrap());
    let [within, across] = fits.fold([0.0; 2], |[within, across], fit| {
        [within + fit.p_any[[0, 1]] / 15.0, across + fit.p_any[[0, 2]] / 15.0]
    });
    assert!(within > 0.9 && across < 0.25, "{within} {across}");
}

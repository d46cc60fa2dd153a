//! The classification of a study by how well its LD matches its statistics.

use locuskit_core_types::LdVerdict;

use crate::LdOrigin;

/// Up to this mismatch, LD is as good as the study's own.
const MAX_CONSISTENT_MISMATCH: f64 = 0.005;
/// The largest mismatch of LD that is declared in-sample, allowing for rounding.
const MAX_IN_SAMPLE_MISMATCH: f64 = 0.01;
/// The largest mismatch that the noise model is known to cover: about that of z = 100 with a panel
/// of 179 samples.
const MAX_PANEL_MISMATCH: f64 = 0.3;
/// From this many discordant variants, they are no longer isolated errors.
const SYSTEMATIC_DISCORDANT_COUNT: usize = 20;

/// The mismatch above which the verdict is [`LdVerdict::Mismatched`].
pub(super) fn get_max_mismatch(origin: LdOrigin) -> f64 {
    match origin {
        LdOrigin::Panel { .. } => MAX_PANEL_MISMATCH,
        LdOrigin::InSample | LdOrigin::OwnGenotypes => MAX_IN_SAMPLE_MISMATCH,
    }
}

/// The verdict, where `mismatch` is that of the variants that are not discordant.
pub(super) fn classify_ld(mismatch: f64, discordant_count: usize, origin: LdOrigin) -> LdVerdict {
    if mismatch > get_max_mismatch(origin) || discordant_count >= SYSTEMATIC_DISCORDANT_COUNT {
        LdVerdict::Mismatched
    } else if discordant_count > 0 {
        LdVerdict::Discordant
    } else if mismatch > MAX_CONSISTENT_MISMATCH {
        LdVerdict::Noisy
    } else {
        LdVerdict::Consistent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_follow_documented_thresholds_and_round_trip() {
        let (in_sample, panel) = (LdOrigin::InSample, LdOrigin::Panel { samples: None });
        for (mismatch, discordant_count, origin, expected) in [
            (0.005, 0, in_sample, "consistent"),
            (0.006, 0, in_sample, "noisy"),
            (0.011, 0, in_sample, "mismatched"),
            (0.3, 0, panel, "noisy"),
            (0.3, 1, panel, "discordant"),
            (0.31, 1, panel, "mismatched"),
            (0.0, 19, panel, "discordant"),
            (0.0, 20, panel, "mismatched"),
        ] {
            let verdict = classify_ld(mismatch, discordant_count, origin);
            assert_eq!(verdict.to_string(), expected);
            assert_eq!(expected.parse(), Ok(verdict));
        }
        assert!("Noisy".parse::<LdVerdict>().is_err());
    }
}

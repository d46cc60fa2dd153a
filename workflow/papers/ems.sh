#!/usr/bin/env bash
# The analyses of the EMS paper, from fine-mapping of GTEx v8 and UK Biobank: ems.sh SETTINGS OUT
# shellcheck source=workflow/papers/common.sh disable=SC2016
. "$(dirname "$0")/common.sh"

tracks=(--genes "${GENES:?}" --manifest "${TRACKS:?}")
uniform=${FINEMAPPING:?}
informed=$out/reweight

run_analysis features "$uniform" --variants "${LOOKUP:?}" "${tracks[@]}"
run_step ems ems train "$uniform" --variants "$LOOKUP" "${tracks[@]}" "${EMS_OPTIONS[@]}"
run_step evaluate ems evaluate "$uniform" --variants "$LOOKUP" --model "$out/ems" "${tracks[@]}"
run_step reweight reweight "$uniform" --prior "$out/ems/scores.parquet"
run_analysis specific-eqtls "$informed"
if [ -n "${TPM:-}" ]; then
  run_analysis tf "$informed" --manifest "$TRACKS" --tpm "$TPM" --factors "${FACTORS:?}"
fi
if [ -n "${ASSAY:-}" ]; then
  run_step assay-by-score analyze score-bins "$out/ems" --only ems --hits "$ASSAY"
  run_step assay-by-pip analyze pip-bins "$uniform" "$informed" --variants "$LOOKUP" --hits "$ASSAY"
fi

traits=$out/ukb.tsv.gz
if [ -n "${UKB_FINEMAPPING:-}" ]; then
  # The release's columns: chromosome start end variant rsid allele1 allele2 minorallele cohort
  # model_marginal method trait region maf beta_marginal se_marginal chisq_marginal pip cs_id …
  lift_to_grch38 ukb "$UKB_FINEMAPPING" 'toupper($11) == "SUSIE" { print $1, $3, $7, $6, $12, $13, $18, $19 }' \
    "study locus pip cs"
  noncoding=(${CONSEQUENCES:+--consequences "$CONSEQUENCES"})
  run_step traits-by-score analyze score-bins "$out/ems" --only ems --hits "$traits" --by-variant "${noncoding[@]}"
  run_step traits-by-pip analyze pip-bins "$uniform" "$informed" --variants "$LOOKUP" \
    --hits "$traits" --hit-pip 0.1 "${noncoding[@]}"
  run_step genes coloc "$uniform" "$traits" --method clpp --genes "$GENES" --reweighted "$informed" "${noncoding[@]}"
fi
run_analysis prior-change "$uniform" --informed "$informed" ${UKB_FINEMAPPING:+--traits "$traits"}

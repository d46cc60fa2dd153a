#!/usr/bin/env bash
# The analyses of the CAFEH paper, from GTEx v8 and UK Biobank: cafeh.sh SETTINGS OUT
# shellcheck source=workflow/papers/common.sh disable=SC2016
. "$(dirname "$0")/common.sh"

quote_toml() {
  local text=${1//\\/\\\\}
  printf '"%s"' "${text//\"/\\\"}"
}
quote_path() { quote_toml "$(cd "$(dirname "$1")" && pwd)/$(basename "$1")"; }
get_stem() { basename "$1" | cut -d . -f 1; }
print_study() { printf '\n[[study]]\nname = %s\n%s = %s\n' "$(quote_toml "$1")" "$2" "$(quote_path "$3")"; }

gtex=$out/gtex.toml
{
  printf 'genotypes = %s\ngenes = %s\n' "$(quote_path "${GENOTYPES:?}")" "$(quote_path "${GENES:?}")"
  if [ -n "${ALLPAIRS:-}" ]; then
    for file in "$ALLPAIRS"/*.allpairs.txt.gz; do print_study "$(get_stem "$file")" sumstats "$file"; done
  else
    for file in "${EXPRESSION:?}"/*.v8.normalized_expression.bed.gz; do
      print_study "$(get_stem "$file")" phenotypes "$file"
      echo "covariates = $(quote_path "${COVARIATES:?}/$(get_stem "$file").v8.covariates.txt")"
    done
  fi
} >"$gtex"
groups=(${TISSUE_GROUPS:+--groups "$TISSUE_GROUPS"})

run_step cafeh cafeh "$gtex"
run_analysis heterogeneity "$out/cafeh"
run_analysis sharing "$out/cafeh" "${groups[@]}"
run_analysis primary "$out/cafeh"
run_analysis pairwise "$gtex" "${groups[@]}"
if [ -n "${TRACKS:-}" ]; then
  run_analysis elements "$out/cafeh" --leads "$gtex" --genes "$GENES" --manifest "$TRACKS"
fi
if [ -n "${GENE_SETS:-}" ]; then
  run_analysis gene-sets "$out/cafeh" --genes "$GENES" "${CLASS_OPTIONS[@]}" --sets "${GENE_SETS[@]}"
fi
if [ -n "${GNOMAD:-}" ]; then
  run_analysis constraint "$out/cafeh" --genes "$GENES" "${CLASS_OPTIONS[@]}" --scores "$GNOMAD"
fi
if [ -n "${ECAVIAR_GENES:-}" ]; then
  selected_genes=$(awk -v requested="$ECAVIAR_GENES" 'NR > 1 { id[n++] = $1 }
    END { if (requested > n) requested = n; for (i = 0; i < requested; i++) print id[int(i * n / requested)] }' \
    "$out/pairwise/genes.tsv" | paste -s -d , -)
  run_step ecaviar coloc "$gtex" --method ecaviar --only "$selected_genes"
fi
run_analysis agreement "$out/cafeh" --coloc "$out/pairwise" ${ECAVIAR_GENES:+--ecaviar "$out/ecaviar"}

if [ -n "${EQTLGEN:-}" ]; then
  lift_to_grch38 eqtlgen "$EQTLGEN" 'NR > 1 { print col("SNPChr"), col("SNPPos"), col("AssessedAllele"),
    col("OtherAllele"), col("Gene"), col("Zscore"), col("NrSamples") }' "gene_id z n"
  { cat "$gtex" && print_study eQTLGen sumstats "$out/eqtlgen.tsv.gz"; } >"$out/cohorts.toml"
  run_step cohorts analyze pairwise "$out/cohorts.toml" --against eQTLGen
fi
if [ -n "${PROPORTIONS:-}" ]; then
  run_analysis interaction "$gtex" --study Whole_Blood --proportions "$PROPORTIONS" \
    ${EQTLGEN:+--coloc "$out/cohorts" --against eQTLGen}
fi

[ -n "${UKB:-}" ] || exit 0
cp "$gtex" "$out/traits.toml"
for file in "${UKB[@]}"; do
  trait=$(get_stem "$file")
  lift_to_grch38 "ukb.$trait" "$file" 'NR > 1 && col("low_confidence_variant") != "true" {
    split(col("variant"), v, ":")
    print v[1], v[2], v[4], v[3], col("beta"), col("se"), col("n_complete_samples"), col("minor_AF") }' \
    "beta se n maf"
  print_study "$trait" sumstats "$out/ukb.$trait.tsv.gz" >>"$out/traits.toml"
done
run_step cafeh-traits cafeh "$out/traits.toml"
if [ -n "${KNOWN:-}" ]; then
  run_step coloc-traits coloc "$out/traits.toml" --p12 1e-6
fi
run_analysis gwas-sharing "$out/cafeh-traits" "${groups[@]}"
run_analysis target-tissue "$out/cafeh-traits" ${LDSC:+--ranking "${LDSC[@]}"} \
  ${KNOWN:+--known "$KNOWN" --coloc "$out/coloc-traits"}

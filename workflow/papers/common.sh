# The setup and functions of both workflows. It is sourced with their arguments: SETTINGS OUT.
# shellcheck shell=bash
set -euo pipefail
export LC_ALL=C

if [ $# -ne 2 ]; then
  echo "usage: $0 SETTINGS OUT (see settings.sh beside this script)" >&2
  exit 2
fi
mkdir -p "$2"
out=$(cd "$2" && pwd)

# Finished steps are kept, so they must have come from the same settings.
if [ -e "$out/settings.sh" ] && ! cmp -s "$1" "$out/settings.sh"; then
  echo "error: $2 was made with other settings. Choose another directory or, if its finished steps" \
    "still hold, copy the new settings over $2/settings.sh" >&2
  exit 1
elif [ ! -e "$out/settings.sh" ]; then
  if [ -n "$(ls -A "$out")" ]; then
    echo "error: $2 holds files that this workflow did not write; choose another directory" >&2
    exit 1
  fi
  cp "$1" "$out/settings.sh"
fi
cd "$(dirname "$1")"
shopt -s failglob
# shellcheck source=/dev/null
. "$out/settings.sh"

# run_step NAME ARGUMENTS...: runs locuskit into the directory NAME, unless that is finished.
run_step() {
  local name=$1
  shift
  [ -e "$out/$name/run.json" ] && return
  echo "== $name"
  "${LOCUSKIT:-locuskit}" "$@" --out "$out/$name"
}

# run_analysis NAME ARGUMENTS...: runs `locuskit analyze NAME` as the step NAME.
run_analysis() { run_step "$1" analyze "$@"; }

# lift_to_grch38 NAME FILE PROGRAM HEADER: writes NAME.tsv.gz, a GRCh37 table on GTEx's GRCh38 sites.
# The awk PROGRAM prints each row's chromosome, position, effect allele and other allele, and then
# the columns that HEADER names. In it, col("x") is the value under x in the file's first line.
lift_to_grch38() {
  local target=$out/$1.tsv.gz sites=$out/sites.tsv
  [ -e "$target" ] && return
  local key='function key(c, p, a, b) { sub(/^chr/, "", c); return c "_" p "_" (a < b ? a "_" b : b "_" a) }'
  if [ ! -e "$sites" ]; then
    # A site whose alleles differ between the builds is left out.
    gzip -dcf "${LOOKUP:?}" | awk -F '\t' -v OFS='\t' "$key"'
      split($8, b37, "_") == 5 && b37[3] == $4 && b37[4] == $5 { print key(b37[1], b37[2], $4, $5), $2, $3 }' |
      sort -t $'\t' -k1,1 -u >"$sites.part"
    mv "$sites.part" "$sites"
  fi
  {
    echo "chrom pos effect_allele other_allele $4" | tr ' ' '\t'
    gzip -dcf "$2" | FILE=$2 awk -F '\t' -v OFS='\t' '
      function col(name) {
        if (!(name in column_index)) { print "error: " ENVIRON["FILE"] " has no column " name >"/dev/stderr"; exit 1 }
        return $column_index[name]
      }
      { sub(/\r$/, "") }
      NR == 1 { for (i = 1; i <= NF; i++) column_index[$i] = i }
      '"$3" | awk -F '\t' -v OFS='\t' "$key"' { print key($1, $2, $3, $4), $0 }' |
      sort -t $'\t' -k1,1 | join -t $'\t' "$sites" - | cut -f 2,3,6- | sort -t $'\t' -k1,1V -k2,2n
  } | gzip >"$target.part"
  if [ "$(gzip -dc "$target.part" | head -n 2 | wc -l)" -lt 2 ]; then
    echo "error: no variant of $2 is in $LOOKUP; is it on GRCh37?" >&2
    exit 1
  fi
  mv "$target.part" "$target"
}

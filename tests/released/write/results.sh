#!/usr/bin/env bash
# Writes the command's fixtures into the working directory, with the `locuskit` on PATH.
set -euo pipefail

locuskit simulate --genes 12 --chromosomes 6 --variants 32 --window 50000 --tracks 2 \
  --samples 80 --tissues 2 --covariates 1 --causal 1,2,2 --effect 0.9,1.4 --gwas-shared 1 --out data
locuskit run data/project.toml --out results

# Both recipes' models, and their scores of every fifth variant with each gene near it.
(echo "variant_id chrom pos ref alt" && awk 'NR % 5 == 0 { print $2, $1, $4, $6, $5 }' data/genotypes.bim) |
  tr ' ' '\t' >pairs.tsv
score=(ems score pairs.tsv --window 50000 --tissue liver --project data/project.toml --tsv)
locuskit "${score[@]}" --model results/ems --out scores
locuskit ems train results/finemap results/finemap --study liver --project data/project.toml \
  --recipe published --draws 0 --splits 2 --max-trees 5 --negative-pip 0.01 --out trained
mv trained/model.ems published.ems
locuskit "${score[@]}" --model published.ems --out published-scores

# What the readers of stored results gave.
mkdir expected
locuskit coloc results/finemap --method susie --out coloc && mv coloc/coloc.tsv expected/
locuskit analyze sharing results/cafeh --out sharing && mv sharing/findings.tsv expected/
for gene in GENE{1..12}; do
  locuskit view results "$gene" --out figure.svg >"expected/view.$gene.txt"
done

# A finished job of each kind that `merge` joins.
only=(--only GENE1,GENE2)
for index in 1 2; do
  locuskit finemap data/project.toml "${only[@]}" --shard $index/2 --out shards/finemap$index
done
locuskit run data/project.toml "${only[@]}" --shard 1/1 --out shards/run
locuskit cafeh data/project.toml "${only[@]}" --shard 1/1 --out shards/cafeh
locuskit coloc data/project.toml "${only[@]}" --shard 1/1 --out shards/coloc
locuskit reweight results/finemap --prior results/ems/scores.parquet "${only[@]}" --shard 1/1 \
  --out shards/reweight
locuskit "${score[@]}" --model results/ems --shard 1/1 --out shards/score
# A shard records its absolute working directory.
sed -i "s|\"directory\": \"$PWD\"|\"directory\": \".\"|" shards/*/run.json

# `report` writes its pages anew from the tables.
rm -r results/report coloc sharing trained figure.svg

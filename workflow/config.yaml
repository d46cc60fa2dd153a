# Defaults, sized for GTEx. Override any of them with --config KEY=VALUE or --configfile.
project: project.toml
# The results are in OUT/results.
out: locuskit
shards: 20
# More options of `locuskit run`, such as "--window 500000 --seed 2".
options: ""
locuskit: locuskit

# For each job. Memory and time double with each retry.
threads: 4
shard_mem_mb: 4000
shard_minutes: 60
# For the two jobs that see every locus: learning the priors, and the final merge.
whole_mem_mb: 8000
whole_minutes: 240

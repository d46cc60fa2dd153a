# Needs snakemake-executor-plugin-slurm. Add your site's names under default-resources:
#   slurm_account and slurm_partition
executor: slurm
jobs: 200
# A retry resumes from the killed job's checkpoints.
retries: 3
rerun-incomplete: true
keep-going: true
latency-wait: 60
default-resources:
  mem_mb: 1000
  runtime: 10

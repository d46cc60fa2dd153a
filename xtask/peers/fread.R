# Prints the seconds that data.table::fread takes: Rscript fread.R FILE THREADS [COLUMN TO SKIP]
arguments <- commandArgs(trailingOnly = TRUE)
path <- arguments[1]
skipped <- if (length(arguments) > 2) arguments[3]
data.table::setDTthreads(as.integer(arguments[2]))
read_table <- function(...) data.table::fread(..., drop = skipped, showProgress = FALSE)
seconds <- system.time(
  table <- if (endsWith(path, ".gz")) read_table(cmd = paste("gzip -dc", shQuote(path))) else read_table(path)
)[["elapsed"]]
cat(seconds, nrow(table), "\n")

# Times susie_rss alone. Arguments: a file of n, the count of variants, z and R, as doubles.
# Prints the seconds of the fastest of three fits, and the largest PIP.
suppressMessages(library(susieR))
input <- file(commandArgs(trailingOnly = TRUE)[1], "rb")
sizes <- readBin(input, "double", 2)
z <- readBin(input, "double", sizes[2])
r <- matrix(readBin(input, "double", sizes[2]^2), sizes[2])
close(input)

seconds <- Inf
for (repetition in 1:3) {
  time <- system.time(fit <- suppressMessages(susie_rss(z, r, n = sizes[1], L = 10)))
  seconds <- min(seconds, time[["elapsed"]])
}
cat(seconds, max(fit$pip), "\n")

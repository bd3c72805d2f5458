# The numbers of tests/families/test_time_varying.py: coxph with tt(), whose slope is a spline over the intervals.
library(survival)
record <- function(d, cuts) {
  k <- function(t) findInterval(t, cuts, left.open = TRUE) + 1
  shares <- as.vector(prop.table(table(k(d$time[d$event == 1]))))
  B <- splines::splineDesign((-3:6) / 3, cumsum(shares) - shares / 2)
  for (ties in c("breslow", "efron")) {
    fit <- coxph(Surv(time, event) ~ tt(x) + z, d, ties = ties, tt = function(x, t, ...) x * B[k(t), ])
    cat(ties, "slopes", signif(B %*% coef(fit)[1:6], 4), "risk", format(-fit$loglik[2], digits = 9),
        "concordance", fit$concordance[["concordance"]], "\n")
  }
}
g <- read.csv("data/gbsg2.csv")
record(with(g, data.frame(time, event = cens, x = log1p(progrec), z = pnodes)), c(281, 371, 476, 548, 646, 795, 959, 1207, 1528))
w <- na.omit(read.csv("data/wpbc.csv")[c("time", "status", "tsize", "worst_radius")])
record(with(w, data.frame(time, event = 1 * (status == "R"), x = worst_radius, z = tsize)), c(5, 8, 10, 12, 19, 33, 39, 58))

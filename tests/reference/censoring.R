# The numbers of tests/families/test_kinds_of_censoring.py: survreg on coarsened times, and summaries of survfit.
library(survival)
show <- function(name, x) cat(name, paste(signif(x, 7), collapse = ", "), "\n")
tables <- list(
  veteran = list(with(read.csv("data/veteran.csv"), data.frame(time, event = status, x = karno / 10, g = 1 * (trt == "test"))), 30),
  gbsg2 = list(with(read.csv("data/gbsg2.csv"), data.frame(time, event = cens, x = log(pnodes), g = 1 * (horTh == "yes"))), 365)
)
for (name in names(tables)) {
  d <- tables[[name]][[1]]
  gap <- tables[[name]][[2]]
  # Visits are `gap` apart, and every fifth event has its exact time.
  exact <- d$event == 0 | seq_len(nrow(d)) %% 5 == 1
  d$left <- ifelse(exact, d$time, (ceiling(d$time / gap) - 1) * gap)
  d$left[d$left == 0] <- NA
  d$right <- ifelse(d$event == 0, NA, ifelse(exact, d$time, ceiling(d$time / gap) * gap))
  for (dist in c("weibull", "loglogistic", "lognormal")) {
    one <- survreg(Surv(left, right, type = "interval2") ~ x + g, d, dist = dist)
    two <- survreg(Surv(left, right, type = "interval2") ~ x + g + strata(g), d, dist = dist)
    show(paste(name, dist, "one scale"), c(coef(one), one$scale))
    show(paste(name, dist, "two scales"), c(coef(two), two$scale, two$loglik[2]))
  }
  fit <- coxph(Surv(time, event) ~ x + g, d)
  new <- d[c(1, 50, 100), ]
  summaries <- summary(survfit(fit, new), rmean = 5 * gap)$table
  show(paste(name, "median"), summaries[, "median"])
  show(paste(name, "rmst"), summaries[, "rmean"])
  show(paste(name, "given"), summary(survfit(fit, new, start.time = gap + 0.5), times = 4 * gap)$surv)
}

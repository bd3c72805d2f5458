# Regenerates the numbers of tests/selection/test_infer_families.py: run `Rscript infer_families.R` in this folder.
source("record.R")

value <- function(id, result) {
  source <- paste(sapply(c("survival", "cmprsk", "MASS", "mgcv"), package_label), collapse = ", ")
  write_json(list(source = source, value = result), file.path("values", paste0(id, ".json")),
             auto_unbox = TRUE, digits = I(7))
}

slopes <- function(estimate, covariance, kept)
  list(estimate = unname(estimate[kept]), se = unname(sqrt(diag(covariance))[kept]))
of_fit <- function(fit, kept) slopes(coef(fit), vcov(fit), kept)

cancer <- transform(load_data("gbsg2"), left = time %/% 180 * 180)
cancer <- transform(cancer, right = ifelse(cens == 1, left + 180, NA), left = ifelse(left == 0 & cens == 1, NA, pmax(left, 1)))
exact <- function(dist) of_fit(survreg(Surv(time, cens) ~ horTh + age + tsize, cancer, dist = dist), 2:4)
visits <- function(dist)
  of_fit(survreg(Surv(left, right, type = "interval2") ~ horTh + age + tsize, cancer, dist = dist), 2:4)

# survreg takes no late entry, so the likelihood is written out. Those who last a year enter at its end.
late <- function(dist) {
  d <- subset(transform(cancer, entry = 365 * (seq_along(time) %% 2)), time > entry)
  first <- survreg(Surv(time, cens) ~ horTh + age + tsize, d, dist = dist, x = TRUE)
  risk <- function(b) {
    f <- drop(first$x %*% b[1:4])
    lasts <- function(t) 1 - psurvreg(t, f, exp(b[5]), dist)
    -sum(log(ifelse(d$cens == 1, dsurvreg(d$time, f, exp(b[5]), dist), lasts(d$time)) / lasts(d$entry)))
  }
  control <- list(parscale = sqrt(diag(vcov(first))), reltol = 1e-14)
  best <- optim(c(coef(first), log(first$scale)), risk, method = "BFGS", control = control)$par
  slopes(best, solve(optimHess(best, risk, control = list(ndeps = control$parscale / 100))), 2:4)
}

gammopathy <- transform(load_data("mgus2"), cause = as.integer(status) - 1)
fine_gray <- with(gammopathy, cmprsk::crr(months, cause, cbind(age, sex == "M")))
causes <- lapply(1:2, function(k) of_fit(coxph(Surv(months, cause == k) ~ age + sex, gammopathy), 1:2))

births <- load_data("birthwt")
huber <- MASS::rlm(bwt ~ age + lwt + smoke, births, acc = 1e-10, maxit = 200)
# With this k, the loss turns linear at the median absolute residual.
at_median <- MASS::rlm(bwt ~ age + lwt + smoke, births, k = 0.6745, acc = 1e-10, maxit = 200)

# gaulss has the log of the standard deviation, and gammals that of the reciprocal of the shape.
quakes <- load_data("quakes")
normal <- mgcv::gam(list(mag ~ stations + depth, ~ stations + depth), family = mgcv::gaulss(b = 0), data = quakes)
gamma <- mgcv::gam(list(stations ~ mag + depth, ~ mag + depth), data = quakes,
                   family = mgcv::gammals(link = list("identity", "identity")))

value("infer-families", list(
  exact = sapply(c("weibull", "loglogistic", "lognormal"), exact, simplify = FALSE),
  visits = sapply(c("weibull", "loglogistic", "lognormal"), visits, simplify = FALSE),
  late = sapply(c("weibull", "loglogistic", "lognormal"), late, simplify = FALSE),
  fine_gray = slopes(fine_gray$coef, fine_gray$var, 1:2),
  causes = do.call(Map, c(c, causes)),
  polr = of_fit(MASS::polr(ME ~ PB + HIST + BSE, load_data("mammoexp"), Hess = TRUE), 1:3),
  huber = c(of_fit(huber, 2:4), d = 1.345 * huber$s),
  huber_at_median = of_fit(at_median, 2:4),
  gaulss = of_fit(normal, c(2, 3, 5, 6)),
  gammals = slopes(coef(gamma) * rep(c(1, -1), each = 3), vcov(gamma), c(2, 3, 5, 6))
))

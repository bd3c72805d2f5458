# Regenerates the numbers of tests/families/test_competing_risks.py: run `Rscript competing_risks.R` in this folder.
source("record.R")

value <- function(id, result)
  write_json(list(source = package_label("survival"), value = result), file.path("values", paste0(id, ".json")),
             auto_unbox = TRUE, digits = I(9))

# The age is in whole years, and `unit` is the number of units of time in one.
results <- function(d, times, unit) {
  d <- transform(d, id = seq_along(time), state = factor(status), w = 1 + seq_along(time) %% 3, old = age > 60)
  slopes <- function(formula, ...) lapply(1:2, function(k) unname(coef(coxph(formula, transform(d, k = k), ...))))
  states <- function(curves) matrix(summary(curves, times)$pstate, length(times))
  new <- data.frame(age = c(50, 70), male = 0:1)
  # With Efron's rule, the baselines of a multi-state model are not those of its causes' own models.
  joint <- coxph(Surv(time, state) ~ age + male, d, id = id, ties = "breslow")
  by_age <- transform(d, entry = age * unit, exit = age * unit + time)
  untied <- transform(by_age, entry = entry + id / 4000, exit = exit + id / 2000)
  fine_gray <- function(rows) lapply(1:2, function(k) {
    long <- finegray(Surv(entry, exit, state) ~ age + male, rows, id = id, etype = k)
    unname(coef(coxph(Surv(fgstart, fgstop, fgstatus) ~ age + male, long, weights = fgwt, ties = "breslow")))
  })
  d <- by_age
  list(times = times, unit = unit,
       plain = slopes(Surv(time, status == k) ~ age + male),
       crossed = lapply(1:2, function(k) unname(coef(
         coxph(Surv(time / 4, time, status == k) ~ age + strata(old) + offset(male / 2), d, weights = w)))),
       states = states(survfit(joint, newdata = new)),
       aalen_johansen = states(survfit(Surv(time, state) ~ 1, d)),
       null = states(survfit(coxph(Surv(time, state) ~ male, d, id = id, ties = "breslow", iter.max = 0), new[1, ])),
       fine_gray = fine_gray(untied), fine_gray_tied = fine_gray(by_age))
}

gammopathy <- with(load_data("mgus2"), data.frame(time = months, status = as.integer(status) - 1, age, male = 1 * (sex == "M")))
value("causes-mgus2", results(gammopathy, c(12, 60, 120, 240), 12))

# The Mayo Clinic's patients with primary biliary cholangitis, whose causes are a transplant and death.
liver <- with(pbc, data.frame(time, status, age = round(age), male = 1 * (sex == "m")))
value("causes-pbc", c(results(liver, c(500, 1000, 2000, 4000), 365), list(rows = as.list(liver))))

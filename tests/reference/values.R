# Regenerates the single results that tests outside this folder use: run `Rscript values.R` in this folder.
source("record.R")

value <- function(id, package, result) {
  write_json(list(source = package_label(package), value = result), file.path("values", paste0(id, ".json")),
             auto_unbox = TRUE, digits = I(13), null = "null", pretty = TRUE)
  cat(id, "\n")
}

last_risk <- function(model) unname(tail(risk(model), 1))

## formulas
design <- expand.grid(a = c("p", "q", "r"), b = c("u", "v"), x = 1:2, z = 1:2, t = c(FALSE, TRUE))
right_sides <- c(
  "a*b", "a:b", "a:b-1", "0+a+b", "x*a", "a:x", "x:a+a", "a/b", "a/x", "b %in% a + a", "(a+b+x)^2", "a*b-a",
  "x:z+z+x", "t", "t-1", "x+a:x-1", "x:a+b-1", "a*b*x-a:b:x", "a:b+a:x", "x:z+x:a", "(a+b)/x", "-1+x+1",
  "a:(x+z)", "b:a+a+b", "x - (-1)"
)
column_names <- function(terms) {
  columns <- colnames(model.matrix(as.formula(paste("~", terms)), design))
  paste(sub("(Intercept)", "1", columns, fixed = TRUE), collapse = " ")
}
value("model-matrix", "stats", sapply(right_sides, column_names, simplify = FALSE))
value("poly", "stats", t(poly(c(1, 2, 4, 8, 9), 2)[, 1:2]))

## learners
patients <- transform(load_data("gbsg2"), grp = factor(age %% 6), h = horTh == "yes")
tree_risk <- function(term, weights = NULL) {
  call <- list(as.formula(paste("time ~", term)), data = patients, control = boost_control(mstop = 30))
  if (!is.null(weights)) call$weights <- rep_len(weights, nrow(patients))
  last_risk(do.call(gamboost, call))
}
value("tree-risks", "mboost", list(
  plain = tree_risk("btree(grp, tgrade, age, pnodes)"),
  weighted = tree_risk("btree(grp, tgrade, age, pnodes)", weights = c(1, 2, 0, 3)),
  deep = tree_risk("btree(grp, tgrade, age, pnodes, tree_controls = partykit::ctree_control(maxdepth = 3))"),
  univariate = tree_risk("btree(grp, age, pnodes, tree_controls =
    partykit::ctree_control(maxdepth = 3, testtype = 'Univariate', mincriterion = 0.2))"),
  by = tree_risk("btree(age, pnodes, by = h)"),
  # R has no max_depth. These are btree's default controls, at depth 2.
  max_depth = tree_risk("btree(grp, tgrade, age, pnodes, menostat, tree_controls =
    partykit::ctree_control(maxdepth = 2, testtype = 'Teststatistic', mincriterion = 0, minsplit = 10, minbucket = 4))")
))
value("monotone-risk", "mboost", last_risk(gamboost(accel ~ bmono(times, constraint = "increasing"), load_data("mcycle"))))

## families
bodyfat <- load_data("bodyfat")
value("gamma-shape", "mboost",
      nuisance(glmboost(DEXfat ~ ., bodyfat, family = GammaReg(nuirange = c(0, 1000)), control = boost_control(nu = 0.005))))
wpbc <- load_data("wpbc")
doubled <- glmboost(Surv(time, status == "R") ~ tsize, rbind(wpbc, wpbc), family = Gehan(), control = boost_control(mstop = 1))
value("gehan-doubled-risk", "mboost", unname(risk(doubled)[1]))

## selection
# R has no deselection. This is its fit of the terms that the rule keeps.
value("deselected-risk", "mboost",
      last_risk(glmboost(DEXfat ~ waistcirc + hipcirc + kneebreadth + anthro3a + anthro3b, bodyfat)))

# One field of stabs' answer, under each of the three assumptions.
parameters <- function(field, ...) sapply(c("none", "unimodal", "r-concave"), USE.NAMES = FALSE, function(assumption)
  suppressWarnings(stabs::stabsel_parameters(..., B = 50, sampling.type = "SS", assumption = assumption))[[field]])
# PFER is rounded to three digits. Where q and the cutoff are given, specifiedPFER is the bound in full.
bounds <- function(p, q, cutoff) list(p, q, cutoff, parameters("specifiedPFER", p = p, q = q, cutoff = cutoff))
solved_cutoff <- function(p, q, pfer)
  list(p, q, NULL, pfer, parameters("cutoff", p = p, q = q, PFER = pfer), parameters("PFER", p = p, q = q, PFER = pfer))
solved_q <- function(p, cutoff, pfer)
  list(p, NULL, cutoff, pfer, parameters("q", p = p, cutoff = cutoff, PFER = pfer),
       parameters("PFER", p = p, cutoff = cutoff, PFER = pfer))
value("stability-bounds", "stabs",
      list(bounds(100, 10, 0.6), bounds(100, 10, 0.75), bounds(100, 10, 0.9), bounds(1000, 30, 0.7)))
value("stability-solutions", "stabs",
      list(solved_cutoff(100, 10, 1), solved_cutoff(57, 10, 1), solved_cutoff(1000, 30, 0.5),
           solved_q(100, 0.75, 1), solved_q(1000, 0.9, 2)))

## a Cox model's covariance by cluster
clustered <- survival::coxph(Surv(time, cens) ~ pnodes + tsize + horTh, load_data("gbsg2"), cluster = age, ties = "breslow")
value("cox-clustered", "survival", list(coef = unname(coef(clustered)), se = unname(sqrt(diag(vcov(clustered))))))

# Regenerates the likelihood boosting cases from CoxBoost and mboost: run `Rscript likelihood.R` in this folder.
source("record.R")
suppressMessages(library(CoxBoost))

cox_case <- function(id, args) {
  d <- load_data("gbsg2")
  columns <- c("age", "tsize", "pnodes", "progrec", "estrec")
  x <- as.matrix(d[columns])
  given <- modifyList(list(nu = 0.1, standardize = TRUE, criterion = "pscore"), args)
  penalty <- if (is.null(given$penalty)) (1 / given$nu - 1) * sum(d$cens) else given$penalty
  unpenalised <- if (length(given$mandatory)) match(given$mandatory, columns)
  centred <- scale(x, scale = FALSE)  # likboost centres whatever `standardize` says
  model <- CoxBoost(d$time, d$cens, centred, unpen.index = unpenalised, standardize = given$standardize,
                    stepno = given$mstop, penalty = penalty, criterion = given$criterion)

  # coef() has the wrong scale, so the slopes are read off the predictor.
  f <- as.vector(predict(model, centred, type = "lp"))
  slopes <- qr.solve(centred, f)
  stopifnot(max(abs(centred %*% slopes - f)) < 1e-10)
  path <- as.matrix(model$coefficients)
  slopes[path[nrow(path), ] == 0] <- 0

  changes <- abs(diff(path))
  changes[, unpenalised] <- 0
  selected <- candidate_numbers(apply(changes, 1, which.max), columns, given$mandatory)
  save_likelihood(id, "gbsg2", FALSE, formula_text("Surv(time, cens)", columns), "CoxPH()", args,
                  package_label("CoxBoost"), list(selected = selected, fitted = f, coef = as.list(slopes)))
}

# With one Gaussian spline and the default penalty, likelihood boosting is gradient boosting.
one_spline_case <- function(id, data, formula, args) {
  model <- gamboost(as.formula(formula), load_data(data), control = do.call(boost_control, args))
  save_likelihood(id, data, FALSE, formula, "Gaussian()", args, paste(package_label("mboost"), "gamboost"),
                  list(selected = selected(model) - 1, fitted = fitted(model)), tol = 1e-5)
}

cox_case("lik-cox-default", list(mstop = 100))
cox_case("lik-cox-mandatory", list(mstop = 50, nu = 0.05, mandatory = c("age", "tsize")))
cox_case("lik-cox-raw", list(mstop = 40, penalty = c(2e5, 5e5, 1e5, 5e7, 5e7), standardize = FALSE, criterion = "score"))
one_spline_case("lik-gaussian-spline-default", "mcycle", "accel ~ bbs(times, df = 6)", list(mstop = 150, nu = 0.3))

# Records what R mboost computes, as JSON cases for test_recorded.py. Sourced by the other R scripts.
suppressMessages({library(mboost); library(survival); library(jsonlite)})

DATA <- file.path("..", "..", "data")
ROWS <- 40  # fitted values kept per case; the risk path covers all rows

load_data <- function(name, dropna = FALSE) {
  d <- read.csv(file.path(DATA, paste0(name, ".csv")), na.strings = "")
  factors <- fromJSON(file.path(DATA, "factors.json"))[[name]]
  for (v in names(factors))
    d[[v]] <- factor(d[[v]], factors[[v]]$levels, ordered = factors[[v]]$ordered)
  if (dropna) na.omit(d) else d
}

# Link values are recorded in log-odds, where R's default Binomial() works in half of them.
link_scale <- function(family) if (family == "Binomial()") 2 else 1

as_rows <- function(x) if (NCOL(x) > 1) unname(as.matrix(x)) else I(as.vector(x))

# R centres glmboost's columns without the weights, and we with them. So R is given the columns that we use.
centred_by_weights <- function(call) {
  frame <- model.frame(call[[1]], call$data)
  x <- model.matrix(call[[1]], frame)
  x[, -1] <- scale(x[, -1], apply(x[, -1], 2, weighted.mean, call$weights), FALSE)
  c(list(x, model.response(frame), center = FALSE), call[setdiff(names(call), c("", "data"))])
}

# r_formula is for R alone, where it needs another spelling of the same model.
# start(d) gives R the exact starting value, where its own is inexact or wrong.
# more(model, d) returns further expectations.
case <- function(id, data, fit, formula, family = "Gaussian()", args = list(), tol = 1e-6,
                 weights = NULL, offset = NULL, env = list(), newdata = NULL, dropna = FALSE,
                 r_formula = formula, r_env = list(), start = NULL, skip = NULL, more = NULL) {
  d <- load_data(data, dropna)
  args <- modifyList(list(mstop = 100, nu = 0.1), args)
  control <- boost_control(mstop = args$mstop, nu = args$nu)
  k <- link_scale(family)
  call <- c(list(as.formula(r_formula, env = list2env(c(env, r_env))), data = d,
                 family = eval(parse(text = family)), control = control),
            args[setdiff(names(args), c("mstop", "nu"))])
  call$weights <- weights
  if (!is.null(offset)) call$offset <- offset / k
  if (!is.null(start)) call$offset <- start(d)
  if (fit == "glmboost" && !is.null(weights)) call <- centred_by_weights(call)
  model <- suppressMessages(suppressWarnings(do.call(fit, call)))

  expect <- list(selected = I(selected(model) - 1), risk = I(unname(risk(model))),
                 fitted = as_rows(head(k * as.matrix(fitted(model)), ROWS)))
  if (is.null(offset)) expect$start <- k * as.vector(model$offset)
  if (fit == "glmboost" && is.null(offset)) expect$coef <- I(k * linear_coef(model, formula, d))
  if (!grepl("Laplace|Huber|QuantReg|AUC|Gehan|Cindex", family) && !grepl("bmono", formula))
    stopifnot(diff(risk(model)) <= 1e-9 * abs(risk(model)[1]))  # no case needs step halving
  if (!is.null(newdata)) {
    typed <- newdata
    for (v in names(typed)) if (is.factor(d[[v]]))
      typed[[v]] <- factor(typed[[v]], levels(d[[v]]), ordered = is.ordered(d[[v]]))
    expect$predict <- as_rows(k * suppressWarnings(predict(model, typed)))
  }
  if (!is.null(more)) expect <- c(expect, suppressMessages(suppressWarnings(more(model, d))))
  if (!is.null(expect$partial)) expect$partial <- k * expect$partial
  expect[skip] <- NULL

  args$weights <- weights
  if (length(offset) > 1) args$offset <- offset
  if (!is.null(offset)) args$start <- if (length(offset) > 1) 0 else offset  # R's offset is both
  save_case(list(id = id, data = data, dropna = dropna, fit = fit, formula = formula, family = family,
                 args = args, env = lapply(env, as_env), newdata = newdata, tol = tol, expect = expect))
}

save_case <- function(out) {
  out$source <- paste("mboost", packageVersion("mboost"))
  write_json(out[lengths(out) > 0], file.path("cases", paste0(out$id, ".json")),
             auto_unbox = TRUE, digits = I(13), dataframe = "columns", na = "null")
  cat(out$id, "\n")
}

package_label <- function(package) paste(package, packageDescription(package)$Version)

# Likelihood boosting is recorded from several packages, so each case names its own.
save_likelihood <- function(id, data, dropna, formula, family, args, source, expect, tol = 1e-7) {
  expect$fitted <- head(as.vector(expect$fitted), ROWS)
  write_json(list(id = id, data = data, dropna = dropna, fit = "likboost", formula = formula, family = family,
                  args = args, tol = tol, source = source, expect = expect),
             file.path("cases", paste0(id, ".json")), auto_unbox = TRUE, digits = I(10))
  cat(id, "\n")
}

formula_text <- function(response, terms) paste(response, "~", paste(terms, collapse = " + "))

# R numbers all columns from 1. A case numbers from 0, and does not count the mandatory ones.
candidate_numbers <- function(selected, columns, mandatory) match(columns[selected], setdiff(columns, mandatory)) - 1

# R's slopes, with the intercept that makes design %*% coef the fit.
linear_coef <- function(model, formula, d) {
  slopes <- unname(suppressMessages(coef(model, which = "")))[-1]
  rest <- as.vector(fitted(model) - model.matrix(as.formula(formula), d)[, -1, drop = FALSE] %*% slopes)
  stopifnot(diff(range(rest)) < 1e-8 * (1 + max(abs(rest))))
  c(mean(rest), slopes)
}

minimiser <- function(family, response, range) function(d)
  optimize(function(f) family@risk(response(d), f, rep(1, nrow(d))), range, tol = 1e-10)$minimum

as_env <- function(x) list(values = as_rows(x), labels = if (!is.null(rownames(x))) rownames(x) else NA)

response <- function(model, d)
  list(response = as_rows(head(as.matrix(predict(model, type = "response")), ROWS)))

with_nuisance <- function(model, d) list(nuisance = I(unname(nuisance(model))))

partial <- function(model, d)
  list(partial = unname(head(predict(model, which = seq_along(model$baselearner)), ROWS)))

resampled <- function(type, B) function(model, d) {
  set.seed(1)
  folds <- cv(model.weights(model), type, B)
  result <- cvrisk(model, folds = folds, papply = lapply)
  list(cvrisk = list(folds = matrix(folds, ncol = B), mean = I(unname(colMeans(result))),
                     mstop = mstop(result)))
}

criterion <- function(method, df = "trace") function(model, d) {
  a <- AIC(model, method = method, df = df)
  list(aic = list(method = method, df = df, values = I(as.vector(attr(a, "AIC"))),
                  dfs = I(as.vector(attr(a, "df"))), mstop = mstop(a)))
}

importance <- function(model, d) list(varimp = I(as.vector(varimp(model))))

stable <- function(q, pfer) function(model, d) {
  set.seed(1)
  folds <- stabs::subsample(model.weights(model), B = 25)
  s <- stabsel(model, q = q, PFER = pfer, folds = folds, B = 25, papply = lapply)
  list(stabsel = list(q = q, pfer = pfer, folds = matrix(folds, ncol = 25), cutoff = s$cutoff,
                      probabilities = I(unname(s$max))))
}

curves <- function(newdata) function(model, d) {
  s <- survFit(model, newdata)
  at <- round(seq(1, length(s$time), length.out = 8))
  list(survival = list(times = s$time[at], values = unname(s$surv[at, ])))
}

# R fits Multinomial() only through a Kronecker product with the classes.
multinomial_case <- function(id, data, response, variables, mstop) {
  d <- load_data(data)
  classes <- factor(seq_len(nlevels(d[[response]]) - 1))
  terms <- sprintf("bols(%s, lambda = 0) %%O%% bols(classes, lambda = 0, contrasts.arg = 'contr.dummy')", variables)
  model <- mboost(reformulate(terms, response), data = c(d, list(classes = classes)),
                  family = Multinomial(), control = boost_control(mstop))
  expect <- list(selected = I(selected(model) - 1), response = as_rows(head(predict(model, type = "response"), ROWS)))
  save_case(list(id = id, data = data, fit = "gamboost", family = "Multinomial()", args = list(mstop = mstop),
                 formula = paste(response, "~", paste0("bols(", variables, ")", collapse = " + ")),
                 tol = 1e-9, expect = expect))
}

both <- function(...) function(model, d) do.call(c, lapply(list(...), function(f) f(model, d)))

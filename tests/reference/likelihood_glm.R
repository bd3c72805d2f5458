# Regenerates the likelihood boosting cases from GAMBoost: run `Rscript likelihood_glm.R` in this folder.
# This script has not been run against GAMBoost itself: see README.md.
source("record.R")
suppressMessages(library(GAMBoost))

FAMILIES <- list("Gaussian()" = gaussian(), "Binomial()" = binomial(), "Poisson()" = poisson())
CRITERIA <- c(deviance = "deviance", pscore = "score")

# GAMBoost starts from a predictor of 0 and takes no offset. Under this link, its 0 stands for `shift`.
shifted <- function(family, shift) {
  modifyList(family, list(linkfun = function(mu) family$linkfun(mu) - shift,
                          linkinv = function(eta) family$linkinv(eta + shift),
                          mu.eta = function(eta) family$mu.eta(eta + shift)))
}

# The penalty under which the first step of a standardised column is nu times a full one.
default_penalty <- function(nu, family, y) (1 / nu - 1) * family$variance(mean(y)) * (length(y) - 1)

glm_case <- function(id, data, response, family, args, smooth = NULL, linear = NULL,
                     degree = 2, differences = 1, dropna = FALSE) {
  given <- modifyList(list(nu = 0.1, standardize = TRUE, criterion = "deviance"), args)
  d <- load_data(data, dropna)
  # GAMBoost's weighted df are wrong, so weights become repeated rows.
  rows <- rep(seq_len(nrow(d)), if (is.null(given$weights)) 1 else given$weights)
  d <- d[rows, ]
  y <- if (is.factor(d[[response]])) as.integer(d[[response]]) - 1 else d[[response]]
  glm_family <- FAMILIES[[family]]

  columns <- c(smooth, linear)
  penalty <- setNames(numeric(length(columns)), columns)  # a penalty of 0 makes a column mandatory
  penalty[setdiff(columns, given$mandatory)] <-
    if (is.null(given$penalty)) default_penalty(given$nu, glm_family, y) else given$penalty

  # GAMBoost's own start is one Newton step, which is exact for the Gaussian family alone.
  shift <- 0
  slopes <- setNames(numeric(length(linear)), linear)
  source <- package_label("GAMBoost")
  if (family != "Gaussian()") {
    start <- glm.fit(cbind(1, as.matrix(d[given$mandatory])), y, offset = given$offset[rows],
                     family = glm_family, control = list(epsilon = 1e-14))
    shift <- unname(start$linear.predictors)
    slopes[given$mandatory] <- start$coefficients[-1]
    glm_family <- shifted(glm_family, shift)
    source <- paste0(source, ", link shifted to start at the unpenalised fit")
  }
  if (!is.null(given$weights)) source <- paste0(source, ", weights as repeated rows")

  call <- list(y = y, family = glm_family, stepno = given$mstop, criterion = CRITERIA[[given$criterion]])
  if (length(smooth))
    call <- c(call, list(x = as.matrix(d[smooth]), penalty = unname(penalty[smooth]), bdeg = degree, pdiff = differences))
  if (length(linear))
    call <- c(call, list(x.linear = as.matrix(d[linear]), penalty.linear = unname(penalty[linear]),
                         standardize.linear = given$standardize))
  model <- do.call(GAMBoost, call)

  last <- given$mstop + 1
  expect <- list(selected = candidate_numbers(model$selected, columns, given$mandatory),
                 fitted = (model$eta[, last] + shift)[!duplicated(rows)])
  if (length(linear)) {
    spread <- if (given$standardize) sapply(d[linear], sd) else 1
    expect$coef <- as.list(slopes + model$beta.linear[last, ] / spread)
  }
  expect$df <- model$trace[last]
  # GAMBoost always has 20 intervals.
  splines <- sprintf("bbs(%s, knots = 19, degree = %d, differences = %d)", smooth, degree, differences)
  save_likelihood(id, data, dropna, formula_text(response, c(splines, linear)), family, args, source, expect)
}

body <- setdiff(names(load_data("bodyfat")), "DEXfat")
tumour <- setdiff(names(load_data("wpbc")), c("status", "time"))
air <- load_data("airquality", dropna = TRUE)

glm_case("lik-gaussian-default", "bodyfat", "DEXfat", "Gaussian()", list(mstop = 100), linear = body)
glm_case("lik-gaussian-mandatory-raw", "bodyfat", "DEXfat", "Gaussian()", linear = body,
         list(mstop = 60, penalty = 500, mandatory = c("age", "hipcirc"), standardize = FALSE, criterion = "pscore"))
glm_case("lik-gaussian-spline", "airquality", "Ozone", "Gaussian()", list(mstop = 80, penalty = 1000),
         smooth = c("Solar.R", "Wind", "Temp"), dropna = TRUE)
glm_case("lik-binomial-default", "wpbc", "status", "Binomial()", list(mstop = 100), linear = tumour, dropna = TRUE)
glm_case("lik-binomial-mixed", "birthwt", "low", "Binomial()",
         list(mstop = 80, penalty = c(200, 200, 300, 300, 300, 300), mandatory = I("smoke")),
         smooth = c("age", "lwt"), linear = c("ptl", "smoke", "ht", "ui", "ftv"))
glm_case("lik-binomial-weights", "birthwt", "low", "Binomial()",
         list(mstop = 60, nu = 0.2, weights = rep_len(c(1, 3, 2, 1), 189)),
         linear = c("age", "lwt", "smoke", "ptl", "ht", "ui", "ftv"))
glm_case("lik-poisson-offset", "airquality", "Ozone", "Poisson()",
         list(mstop = 60, penalty = 30000, mandatory = I("Wind"), offset = round(log(air$Temp), 4)),
         linear = c("Solar.R", "Wind", "Temp", "Month", "Day"), dropna = TRUE)
glm_case("lik-poisson-spline", "quakes", "stations", "Poisson()", list(mstop = 30, penalty = 1e5),
         smooth = c("lat", "long", "depth", "mag"), degree = 3, differences = 2)

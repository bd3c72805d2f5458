# Regenerates the additive models that `infer` is compared with: run `Rscript mgcv.R` in this folder.
source("record.R")
suppressMessages(library(mgcv))

# The knots of bbs(x): 20 inner ones, evenly spaced, and three more beyond each end.
knots_of <- function(x) min(x) + diff(range(x)) / 21 * (-3:24)

value <- function(id, formula, data, smooth, family = gaussian(), weights = NULL) {
  environment(formula) <- environment()
  model <- gam(formula, family, data, weights = weights, method = "REML", knots = lapply(data[smooth], knots_of))
  grid <- data[rep(1, 15), ]
  grid[smooth] <- lapply(data[smooth], function(x) seq(min(x), max(x), length.out = 15))
  terms <- predict(model, grid, type = "terms", se.fit = TRUE, unconditional = TRUE)
  tests <- summary(model)
  curve <- function(name) {
    term <- paste0("s(", name, ")")
    list(effect = unname(terms$fit[, term]), se = unname(terms$se.fit[, term]), p = tests$s.table[term, "p-value"])
  }
  capture.output(spreads <- gam.vcomp(model))
  result <- list(curves = sapply(smooth, curve, simplify = FALSE), lines = as.list(tests$p.coeff),
                 sd = if (is.matrix(spreads)) as.list(spreads[, "std.dev"]))
  write_json(list(source = package_label("mgcv"), value = result), file.path("values", paste0(id, ".json")),
             auto_unbox = TRUE, digits = I(6), null = "null")
}

value("mgcv-gaussian", DEXfat ~ age + s(waistcirc, bs = "ps", k = 24) + s(hipcirc, bs = "ps", k = 24) +
        s(kneebreadth, bs = "ps", k = 24), load_data("bodyfat"), c("waistcirc", "hipcirc", "kneebreadth"))
value("mgcv-binomial", cens ~ horTh + s(age, bs = "ps", k = 24) + s(tsize, bs = "ps", k = 24), load_data("gbsg2"),
      c("age", "tsize"), binomial())
value("mgcv-gamma", stations ~ s(mag, bs = "ps", k = 24) + s(depth, bs = "ps", k = 24), load_data("quakes"),
      c("mag", "depth"), Gamma("log"))
gbsg2 <- load_data("gbsg2")
value("mgcv-cox", time ~ horTh + s(age, bs = "ps", k = 24) + s(pnodes, bs = "ps", k = 24), gbsg2, c("age", "pnodes"),
      cox.ph(), gbsg2$cens)

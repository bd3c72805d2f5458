# Regenerates the fits with grids, indices and rarer spellings: run `Rscript vocabulary.R` in this folder.
source("record.R")
library(splines)

fat <- load_data("bodyfat")
grid <- list(a = seq(0, 1, length.out = 9), b = (1:7)^1.5, y = fat$DEXfat[1:63], w = rep(c(1, 2, 0), 21))
indexed <- list(x = fat$hipcirc[1:20], g = factor(letters[1:4]), i = as.integer((1:71 * 7) %% 20 + 1),
                k = as.integer(1:71 %% 4 + 1), y = fat$DEXfat)

value <- function(id, terms, data = fat, method = gamboost, ...) {
  response <- if (is.data.frame(data)) "DEXfat" else "y"
  formula <- as.formula(paste(response, "~", terms), list2env(as.list(data)))
  model <- suppressWarnings(method(formula, data = data, control = boost_control(mstop = 30), ...))
  result <- list(formula = paste(response, "~", terms), selected = selected(model), fitted = as.vector(fitted(model)))
  write_json(list(source = package_label("mboost"), value = result), file.path("values", paste0(id, ".json")),
             auto_unbox = TRUE, digits = I(10))
}

value("words-array", "bbs(a, knots = 4, df = 3) %O% bbs(b, knots = 3, df = 3) + bols(a, df = 1.5) %O% bols(b, df = 2)",
      grid, mboost, weights = grid$w)
value("words-array-lambda", "bbs(a, knots = 4, lambda = 2) %O% bbs(b, knots = 3, lambda = 0.5)", grid, mboost)
value("words-index", "bbs(x, index = i, knots = 5) + bols(x, index = i) + brandom(g, index = k, df = 2)", indexed, mboost)
value("words-ns", "ns(hipcirc, df = 3) + splines::ns(age, knots = c(40, 55), Boundary.knots = c(25, 60))", fat, glmboost)
value("words-bs", "bs(hipcirc) + splines::bs(waistcirc, df = 5, Boundary.knots = c(60, 120))", fat, glmboost)
value("words-poly", "poly(hipcirc, waistcirc, degree = 2)", fat, glmboost)
value("words-cut", "cut(hipcirc, 4, labels = FALSE) + age", fat, glmboost)
value("words-sums", "(bbs(age, knots = 3) + bbs(hipcirc, knots = 3)) %X% bbs(waistcirc, knots = 3)")
value("words-lambda2", "bmono(hipcirc, age, knots = 3, df = 6, lambda2 = list(hipcirc = 1e7, age = 0))")
value("words-buser", "buser(anthro3a, K = 1, df = 0.8) + bols(age)")
value("words-controls", "btree(hipcirc, age, tree_controls = partykit::ctree_control(maxdepth = 2, minbucket = 9, minsplit = 20, mincriterion = 0, testtype = 'Teststatistic', saveinfo = FALSE))")

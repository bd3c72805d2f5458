# Regenerates the gradient boosting cases: run `Rscript cases.R` in this folder.
source("record.R")

## core
outside <- data.frame(hipcirc = c(70, 88, 100, 132, 150), waistcirc = c(50, 70, 90, 117, 130),
                      age = c(10, 19, 40, 67, 80))
crash <- data.frame(times = c(-5, 2.4, 20, 57.6, 70))
mothers <- data.frame(age = c(20, 35, 28), lwt = c(100, 150, 210), smoke = c(1, 0, 1),
                      race = c("other", "white", "black"))
case("core-glm", "bodyfat", "glmboost", "DEXfat ~ .", tol = 1e-10,
     more = both(importance, resampled("bootstrap", 10)))
case("core-glm-uncentred", "bodyfat", "glmboost", "DEXfat ~ . - age", args = list(center = FALSE), tol = 1e-10)
case("core-glm-factors", "birthwt", "glmboost", "bwt ~ race * lwt + age + I(age^2) + smoke",
     newdata = mothers, tol = 1e-10)
case("core-glm-ordered", "insurance", "glmboost", "log(Claims + 1) ~ District + Group + Age + log(Holders)",
     args = list(mstop = 300), tol = 1e-10)
case("core-glm-weights", "bodyfat", "glmboost", "DEXfat ~ .", weights = (1:71 %% 4) * 0.37, tol = 1e-10)
case("core-glm-missing", "airquality", "glmboost", "Ozone ~ Solar.R + Wind + Temp + factor(Month)", tol = 1e-10)
case("core-glm-wpbc", "wpbc", "glmboost", "status ~ . - time", "Binomial()", dropna = TRUE, tol = 1e-9,
     args = list(mstop = 200), more = both(response, resampled("kfold", 5)))
case("core-glm-logit", "birthwt", "glmboost", "low ~ age + lwt + race + smoke + ht + ui",
     "Binomial(type = 'glm')", args = list(mstop = 300, nu = 0.5), tol = 1e-9, more = response,
     start = function(d) qlogis(mean(d$low == "yes")))
case("core-glm-poisson", "quine", "glmboost", "Days ~ Eth * Age + Sex + Lrn", "Poisson()",
     args = list(nu = 0.01), more = response)
case("core-glm-offset", "insurance", "glmboost", "Claims ~ District + Group + Age", "Poisson()",
     args = list(nu = 0.005, mstop = 200), offset = log(load_data("insurance")$Holders) - 2)
case("core-gam", "bodyfat", "gamboost", "DEXfat ~ .", args = list(mstop = 200),
     more = both(importance, resampled("bootstrap", 10)))
case("core-gam-mixed", "bodyfat", "gamboost", "DEXfat ~ bols(age) + bbs(hipcirc) + bbs(waistcirc)",
     newdata = outside, more = both(partial, resampled("kfold", 5)))
case("core-gam-counts", "bodyfat", "gamboost", "DEXfat ~ hipcirc + waistcirc + age", weights = 1:71 %% 3,
     args = list(dfbase = 5), newdata = outside)
case("core-gam-missing", "airquality", "gamboost", "Ozone ~ bbs(Solar.R) + bbs(Wind) + bbs(Temp)")
case("core-gam-logit", "birthwt", "gamboost", "low ~ bbs(age) + bbs(lwt) + bols(race) + bols(smoke)",
     "Binomial()", newdata = mothers, more = both(response, partial, resampled("subsampling", 5)), tol = 1e-5)
case("core-gam-poisson", "quakes", "gamboost", "stations ~ bbs(mag) + bbs(depth) + bbs(long)", "Poisson()",
     args = list(nu = 0.01), more = response)
case("core-bols", "birthwt", "gamboost",
     "bwt ~ bols(age, lwt) + bols(race) + bols(lwt, by = smoke) + bols(age, by = race)",
     newdata = mothers, tol = 1e-10)
case("core-bols-ridge", "birthwt", "gamboost",
     "bwt ~ bols(race, intercept = FALSE, lambda = 3) + bols(race, contrasts.arg = 'contr.sum', df = 1.5) + bols(age, lwt, df = 2)")
case("core-bols-ordered", "insurance", "gamboost",
     "Claims ~ bols(Age, df = 2) + bols(Group, intercept = FALSE, df = 2) + bols(District, df = 2)")
case("core-bbs", "mcycle", "gamboost", "accel ~ bbs(times)", newdata = crash)
case("core-bbs-lambda", "mcycle", "gamboost", "accel ~ bbs(times, lambda = 10)", newdata = crash, tol = 1e-10)
case("core-bbs-options", "mcycle", "gamboost",
     "accel ~ bbs(times, knots = 10, degree = 2, differences = 1, df = 5, boundary.knots = c(0, 60))", newdata = crash)
case("core-bbs-knots", "mcycle", "gamboost", "accel ~ bbs(times, knots = c(10, 15, 20, 30, 45), df = 5)", newdata = crash)
case("core-bbs-centred", "mcycle", "gamboost", "accel ~ bols(times) + bbs(times, center = TRUE, df = 1)", newdata = crash)
case("core-bbs-by", "birthwt", "gamboost", "bwt ~ bbs(lwt, by = smoke) + bbs(lwt, by = race, df = 6, knots = 8)",
     newdata = mothers)
case("core-brandom", "orthodont", "gamboost", "distance ~ bols(age) + brandom(Subject) + brandom(Subject, by = age)")

## learner
columbus <- load_data("columbus")
L <- as.matrix(read.csv(file.path(DATA, "columbus_laplacian.csv"))); rownames(L) <- colnames(L)
anthro <- unname(as.matrix(load_data("bodyfat")[, 7:10]))
shape_case <- function(id, shape)
  case(id, "mcycle", "gamboost", sprintf("accel ~ bmono(times, constraint = '%s')", shape),
       args = list(mstop = 50), newdata = crash)
case("learner-cyclic", "mcycle", "gamboost", "accel ~ bbs(times, cyclic = TRUE, knots = 10, boundary.knots = c(0, 60))",
     newdata = data.frame(times = c(0, 1, 59, 60)))
case("learner-spectral", "mcycle", "gamboost", "accel ~ bols(times) + bbs(times, center = 'spectralDecomp', df = 1)", newdata = crash)
case("learner-bspatial", "quakes", "gamboost", "depth ~ bspatial(lat, long, knots = 6) + bbs(mag)",
     newdata = data.frame(lat = c(-45, -20, -5), long = c(160, 180, 195), mag = c(4, 5, 6)))
case("learner-bspatial-default", "quakes", "gamboost", "depth ~ bspatial(lat, long)", args = list(mstop = 50))
case("learner-bspatial-centred", "quakes", "gamboost",
     "depth ~ bols(lat, long) + bspatial(lat, long, knots = list(lat = 4, long = 6), center = TRUE, df = 3)")
shape_case("learner-bmono-increasing", "increasing")
shape_case("learner-bmono-decreasing", "decreasing")
shape_case("learner-bmono-convex", "convex")
shape_case("learner-bmono-concave", "concave")
shape_case("learner-bmono-positive", "positive")
shape_case("learner-bmono-negative", "negative")
case("learner-bmono-iterative", "quakes", "gamboost",
     "mag ~ bmono(stations, type = 'iterative', boundary.constraints = TRUE)", args = list(mstop = 50))
case("learner-bmono-ordered", "insurance", "gamboost", "Claims ~ bmono(Age, df = 3) + bmono(Group, constraint = 'decreasing', df = 3)")
case("learner-bmono-surface", "bodyfat", "gamboost",
     "DEXfat ~ bmono(hipcirc, waistcirc, knots = 4, df = 6, constraint = list('increasing', 'increasing'))", args = list(mstop = 50))
case("learner-bmrf", "columbus", "gamboost", "crime ~ bols(income) + bmrf(district, bnd = L)", env = list(L = L),
     r_formula = "crime ~ bols(income) + buser(Z, L)", r_env = list(Z = model.matrix(~ district - 1, columbus)))
case("learner-brad", "columbus", "gamboost", "crime ~ brad(x, y, knots = KN)", tol = 1e-5,
     env = list(KN = unname(as.matrix(columbus[seq(1, 49, 4), c("x", "y")]))), newdata = data.frame(x = c(5, 9), y = c(10, 13)))
case("learner-buser", "bodyfat", "gamboost", "DEXfat ~ buser(X, K, df = 2) + bbs(hipcirc)",
     env = list(X = anthro, K = crossprod(diff(diag(4)))))
case("learner-plus", "bodyfat", "gamboost", "DEXfat ~ bols(age) %+% bbs(hipcirc, center = TRUE, df = 4) + bbs(waistcirc)", newdata = outside)
case("learner-tensor", "birthwt", "gamboost", "bwt ~ bbs(lwt, knots = 6, df = 3) %X% brandom(race, df = 2)", newdata = mothers)
case("learner-fp", "bodyfat", "glmboost", "DEXfat ~ FP(hipcirc) + FP(age)", tol = 1e-9)
case("learner-btree", "bodyfat", "gamboost", "DEXfat ~ btree(hipcirc) + btree(waistcirc, age)", args = list(mstop = 50), tol = 1e-10)
case("learner-blackboost", "bodyfat", "blackboost", "DEXfat ~ age + hipcirc + waistcirc + kneebreadth",
     args = list(mstop = 50), tol = 1e-10, skip = "selected")

## family
risks <- "low ~ age + lwt + race + smoke + ptl + ht + ui"
tumour <- "Surv(time, status == 'R') ~ mean_radius + mean_texture + worst_area + tsize"
relapse <- function(d) Surv(d$time, d$cens)
# Where the gradient jumps (Laplace, QuantReg, Gehan), no residual may start on the jump.
odd <- 1:71 %% 2
untied <- sub("time", "time + mean_area * mean_texture / 1e6", tumour)
case("family-laplace", "bodyfat", "glmboost", "DEXfat ~ .", "Laplace()", weights = odd,
     start = function(d) median(d$DEXfat[odd == 1]), tol = 1e-9)
case("family-huber", "bodyfat", "glmboost", "DEXfat ~ .", "Huber(d = 2)",
     start = minimiser(Huber(2), function(d) d$DEXfat, c(0, 100)), tol = 1e-5)
case("family-quantile", "bodyfat", "glmboost", "DEXfat ~ .", "QuantReg(tau = 0.75)", weights = odd, tol = 1e-9)
case("family-quantile-gam", "mcycle", "gamboost", "accel ~ bbs(times, df = 6)", "QuantReg(tau = 0.9, qoffset = 0.8)", args = list(nu = 0.5))
case("family-expectile", "bodyfat", "glmboost", "DEXfat ~ .", "ExpectReg(tau = 0.75)", tol = 1e-9)
case("family-probit", "birthwt", "glmboost", risks, "Binomial(link = 'probit')", more = response, tol = 1e-9)
case("family-cloglog", "birthwt", "glmboost", risks, "Binomial(link = 'cloglog')", more = response, tol = 1e-9)
case("family-trials", "menarche", "glmboost", "cbind(Menarche, Total - Menarche) ~ Age", "Binomial(type = 'glm')",
     args = list(nu = 0.01), start = function(d) qlogis(sum(d$Menarche) / sum(d$Total)), more = response, tol = 1e-9)
case("family-adaexp", "birthwt", "glmboost", risks, "AdaExp()", tol = 1e-9)
case("family-auc", "birthwt", "glmboost", risks, "AUC()", args = list(mstop = 50), skip = "risk", tol = 1e-8)
case("family-nbinomial", "quine", "glmboost", "Days ~ .", "NBinomial()", more = both(response, with_nuisance), tol = 5e-4)
case("family-hurdle", "quakes", "glmboost", "I(stations - 9) ~ mag + depth + lat + long", "Hurdle()",
     args = list(nu = 0.05), more = with_nuisance, tol = 1e-3)
case("family-gamma", "quakes", "glmboost", "stations ~ mag + depth + lat + long", "GammaReg()", args = list(nu = 0.01),
     start = function(d) log(mean(d$stations)), more = both(response, with_nuisance), tol = 5e-4)
case("family-rcg", "wpbc", "glmboost", "I(worst_concavity / 1.2) ~ mean_radius + mean_texture + mean_smoothness + mean_symmetry",
     "RCG()", args = list(mstop = 50), skip = c("selected", "coef"), tol = 5e-3)
case("family-propodds", "mammoexp", "glmboost", "ME ~ .", "PropOdds()", more = both(response, with_nuisance),
     skip = "selected", tol = 2e-3)
multinomial_case("family-multinomial", "iris", "Species", c("Sepal.Length", "Sepal.Width", "Petal.Width"), 100)
patients <- load_data("gbsg2")[c(1, 50, 300), 1:8]
case("family-cox", "gbsg2", "glmboost", "Surv(time, cens) ~ .", "CoxPH()", newdata = patients, tol = 1e-9,
     more = both(curves(patients), resampled("kfold", 5)))
case("family-cox-gam", "gbsg2", "gamboost", "Surv(time, cens) ~ bbs(age) + bbs(pnodes) + bbs(progrec) + bols(horTh)", "CoxPH()")
lifetime_case <- function(id, family)
  case(id, "gbsg2", "glmboost", "Surv(time, cens) ~ .", paste0(family, "()"),
       start = minimiser(get(family)(), relapse, c(0, 20)), more = with_nuisance, tol = 5e-4)
lifetime_case("family-weibull", "Weibull")
lifetime_case("family-loglog", "Loglog")
lifetime_case("family-lognormal", "Lognormal")
case("family-gehan", "wpbc", "glmboost", untied, "Gehan()", offset = 0, tol = 1e-9)
case("family-cindex", "wpbc", "glmboost", untied, "Cindex()", tol = 1e-9)
case("family-aic-corrected", "bodyfat", "glmboost", "DEXfat ~ .", more = criterion("corrected"), tol = 1e-9)
case("family-aic-actset", "bodyfat", "glmboost", "DEXfat ~ .", more = criterion("corrected", "actset"), tol = 1e-9)
case("family-aic-gmdl", "bodyfat", "glmboost", "DEXfat ~ .", more = criterion("gMDL"), tol = 1e-9)
case("family-aic-gam", "bodyfat", "gamboost", "DEXfat ~ .", more = criterion("corrected"))
case("family-aic-logit", "birthwt", "glmboost", "low ~ . - bwt", "Binomial()", more = criterion("classical"), tol = 1e-8)
case("family-aic-poisson", "quine", "glmboost", "Days ~ .", "Poisson()", args = list(nu = 0.01),
     more = criterion("classical"), tol = 1e-8)

## select
case("select-stabsel", "bodyfat", "glmboost", "DEXfat ~ .", more = stable(3, 1), tol = 1e-9)
case("select-stabsel-logit", "wpbc", "glmboost", "status ~ . - time", "Binomial()", dropna = TRUE,
     more = stable(5, 1), tol = 1e-9)
case("select-stabsel-gam", "bodyfat", "gamboost", "DEXfat ~ .", more = stable(3, 0.9))

# Records what R gives for the expressions of the formula language: run `Rscript functions.R` in this folder.
source("record.R")
library(splines)

# Numbers are written as text, which keeps every bit, and Inf.
exact <- function(x) I(ifelse(is.na(x), NA, sprintf("%.17g", as.double(x))))

described <- function(x) {
  if (inherits(x, "error")) return(list(kind = "error"))
  if (is.Surv(x)) return(list(kind = "surv", columns = ncol(x), values = exact(c(unclass(x)))))
  if (is.character(x)) return(list(kind = "text", values = I(c(unclass(x)))))
  if (is.factor(x))
    return(list(kind = if (is.ordered(x)) "ordered" else "factor", levels = I(levels(x)), values = I(as.character(x))))
  list(kind = if (is.logical(x)) "logical" else "numbers", columns = NCOL(x), values = exact(c(unclass(x))))
}

results <- function(expressions) sapply(expressions, simplify = FALSE, function(text)
  described(tryCatch(suppressWarnings(eval(parse(text = text), d)), error = identity)))

# An entry a line, so that a change shows in a diff.
value <- function(id, entries) {
  json <- function(x) toJSON(x, auto_unbox = TRUE, na = "null")
  lines <- paste0(sapply(names(entries), json), ": ", sapply(entries, json), collapse = ",\n")
  writeLines(sprintf('{"source": "%s, %s", "value": {\n%s\n}}', package_label("base"), package_label("survival"), lines),
             file.path("values", paste0(id, ".json")))
}

lines_of <- function(text) trimws(strsplit(trimws(text), "\\s*(;|\n)\\s*")[[1]])
each <- function(template, ...) do.call(sprintf, c(template, expand.grid(..., stringsAsFactors = FALSE)))

d <- data.frame(
  x = c(-2.5, -1, -0.5, 0, 0.1, 0.3, 0.5, 1, 1.5, 2.5, 8, 1000),
  z = c(3, -2, 0.5, 0, 0.1, 0.1, -1, 0.2, 2, -3, 2, 10),
  gap = c(NA, 1, 0, 2, NA, -1, 0.5, 3, NA, 1, 0, 7),
  wild = c(1e-300, -1e-20, 1e15 + 0.5, -2^53, 1e300, 0.1 + 0.2, -745, 710, 1 - 1e-16, 2^29, 1e-3, 0.49999999999999994),
  tenth = rep(c(0.1, 0.2, 0.3), 4),
  v = c(0.5, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144),
  k = c(0, 1, 2, 3, 0, 1, 2, 3, 10, 1, 2, 0),
  event = c(1, 0, 1, 1, 0, 0, 1, 0, 1, 1, 0, 1),
  flag = rep(c(TRUE, FALSE, FALSE), 4),
  maybe = c(TRUE, NA, FALSE, NA, NA, TRUE, FALSE, TRUE, FALSE, TRUE, NA, FALSE),
  a = c("p", "q", "r", NA, "q", "r", "p", "q", "r", "p", "p", "p"),
  spelt = rep(c("TRUE", "FALSE", "1"), 4),
  g = factor(c("v", "u", "u", "v", "v", "u", "u", "v", "u", NA, "u", "v"), c("v", "u")),
  o = ordered(c("low", "mid", "high", "mid", NA, "low", "high", "high", "low", "mid", "low", "mid"), c("low", "mid", "high"))
)
value("expression-rows", lapply(d, described))

value("expression-values", results(c(
  each("%s(%s)", lines_of("abs; sqrt; exp; expm1; log; log1p; log2; log10; sin; cos; tan; sinh; cosh; tanh; asin; acos
    atan; asinh; floor; ceiling; trunc; round; sign; plogis; qlogis; pnorm; qnorm; is.na; I; as.numeric"),
    c("x", "gap", "wild", "maybe")),
  each("%s %s %s", c("x", "gap", "maybe"), lines_of("+; -; *; /; ^; %%; %/%; <; <=; >; >=; ==; !=; &; |"),
    c("z", "gap", "0", "NA")),
  each("%s(%s)", lines_of("mean; median; min; max; sum; sd; range; quantile"),
    c("x", "tenth", "flag", "gap, na.rm = TRUE", "x, na.rm = FALSE", "maybe, na.rm = T", "x, na.rm = 1")),
  each("%s(gap, na.rm = FALSE)", lines_of("mean; median; min; max; sum; sd; range")),
  each("%s(%s)", lines_of("min; max; sum; range"),
    c("z, x", "x, -7", "tenth, TRUE", "z, gap, k, na.rm = TRUE", "z, gap, na.rm = FALSE", "cbind(x, z)", "z, Inf")),
  each("%s %%in%% %s", c("k", "gap", "flag", "maybe", "a", "spelt", "o"),
    c("TRUE", "c(TRUE)", "c(FALSE, NA)", "c(TRUE, 2)", "1", "0:2", "NA", "c('p', 'mid', NA)", "c('TRUE', '2')",
      "c(TRUE, 'p')", "NULL", "c(1, NULL)")),
  each("%s %s %s", c("a", "spelt", "g", "o"), c("==", "!="), c("'p'", "'u'", "'mid'", "NA", "TRUE", "1", "flag", "a")),
  each("o %s %s", c("<", "<=", ">", ">="), c("'mid'", "NA", "o")),
  lines_of("
    -x^2; 2^-x; 2^z^2; -k %% 3; z**2; -1:3; 1:3^2; 2 * 1:3; 1 - x - z/2*3; +flag; -maybe; !gap; !maybe; 1e3L + .5
    !x > 0 & z > 0 | k == 1; x * !flag + 1; -k %in% -1; k + 1 %in% 1; (0 < x) < 1; 'mid' <= o; T + F + pi
    x %% 0.1; x %/% 0.1; x %% -0.5; x %/% -0.5; wild %% 3; wild %/% 3; x %% Inf; x %/% Inf; x / 0; x^0.5; wild^2
    cbind(x, z) * k; cbind(x, 1, flag); cbind(cbind(x, z), gap); log(cbind(v, k)); log(cbind(v, k), v)
    log(x, 10); log(x, base = 2); log(base = 3, v); log(x = v, 3); log(v, z); floor(log(x, 10)); log(wild, 2) == 29
    log(wild, 10) == -3; round(x, 0); round(x, -1); round(digits = 2, v / 7); as.integer(x); as.integer(maybe)
    pmin(x, z); pmax(x, gap, 0); pmin(gap, maybe); pmax(x); pmax(cbind(x, z), k)
    ifelse(x > 0, x, z); ifelse(gap, 1, NA); ifelse(maybe, gap, 0); ifelse(flag, 0, gap); ifelse(maybe, 'up', 'down')
    ifelse(flag, a, 'none'); ifelse(flag, NA, a); ifelse(flag, 'one', 2); ifelse(no = 1, yes = 2, flag)
    is.na(a); is.na(o); is.na(log(x)); c(1, NULL, 2); c(TRUE, 2); c(1:2, c(3, NA)); c(TRUE, FALSE) * 2
    5:1; 0.5:3; 1:2.9999999; 1:1; seq(1, 4); seq(4, 1.5); seq(0, 1, 0.1); seq(0, 0.3, by = 0.1) == 0.3
    seq(0.3, 0, by = -0.1) == 0; seq(1, 10, by = 4); seq(0, 1, length.out = 4); seq(0, 1, length = 2.5)
    seq(0, 1, length.out = 1); seq(to = 3, from = 1); seq(from = 1, 3); tenth %in% seq(0, 0.3, 0.1)
    mean(x, 0.25); mean(x, trim = 0.1); mean(x, 0.5); mean(x, 0.9); mean(gap, 0.2, TRUE); mean(cbind(x, z))
    tenth >= mean(tenth); scale(tenth) == 0; sum(tenth) == 2.4; median(gap, TRUE); sd(gap, TRUE)
    quantile(x, 0.3); quantile(gap, c(0.9, 0.1), TRUE); quantile(wild, probs = 1:9/10)
    quantile(v, 0:11/11) == v; quantile(v, seq(0, 1, length.out = 12)) == v
    scale(x); scale(gap); scale(flag); scale(x, FALSE); scale(gap, center = FALSE); scale(x, scale = FALSE)
    scale(x, 1); scale(x, 1, 2); scale(x, TRUE, 0.5); scale(x, median(x), sd(z)); scale(x, FALSE, FALSE)
    poly(z); poly(z, 3); poly(v, degree = 2); poly(z, 3, raw = TRUE); poly(gap, 2, raw = TRUE); poly(1e6 + v, 2)
    bs(v, 5); bs(v, df = 4, degree = 1); bs(gap, df = 4); bs(v, knots = c(20, 4), degree = 2); splines::bs(v, df = 3)
    FP(v, scaling = FALSE); FP(v, p = c(-1, 2), scaling = FALSE); FP(v, p = 2); FP(z, p = 0.5); FP(k, c(1, -1))
    factor(k); factor(gap); factor(a); factor(g); factor(o); factor(maybe); as.factor(z); as.factor(o); ordered(k)
    as.ordered(g); ordered(a, c('r', 'q', 'p')); factor(k, levels = 3:1); factor(k, c('1', '10')); factor(o, ordered = FALSE)
    factor(a, labels = c('x', 'y', 'z')); factor(g, c('u', 'v'), 1:2); factor(a, ordered = TRUE)
    factor(maybe, levels = c(TRUE, FALSE)); factor(flag, c(FALSE, TRUE), c('no', 'yes')); ordered(k) > 2; factor(k) == 10
    relevel(g, 'u'); relevel(factor(k), ref = 3); relevel(factor(k), '3'); relevel(factor(flag), 2)
    as.numeric(o); as.integer(g); as.numeric(factor(k)); as.numeric(factor(a)); as.numeric(cut(z, 3))
    as.numeric(factor(maybe)); as.integer(as.factor(x > 0)); as.numeric(ordered(flag, c(TRUE, FALSE)))
    cut(z, 3); cut(gap, 2); cut(x, c(1, -1, 0)); cut(x, -1:1, right = FALSE); cut(x, -1:1, include.lowest = TRUE)
    cut(x, -1:1, NULL, TRUE, FALSE); cut(x, c(-Inf, 0, Inf), c('down', 'up'), ordered_result = TRUE)
    cut(x, c(-3, 0.12341, 0.12342, 1000)); cut(x, c(0, 1, 1000)); cut(x, seq(0, 0.3, 0.1), right = FALSE)
    cut(v, quantile(v, 0:11/11), 1:11, TRUE); cut(v, quantile(v), 1:4)
    interaction(a, g); interaction(g, k); interaction(g, o, a); interaction(g); as.numeric(interaction(g, k))
    Surv(v); Surv(v, event); Surv(v, flag); Surv(v, event + 1); Surv(k, event = event); Surv(event = event, time = v)
    Surv(time = v, event); Surv(v, time2 = event); Surv(v, event, type = 'right'); Surv(v, k > 1)
    Surv(v - 1, v, event); Surv(v, v + 1, flag, 'counting'); Surv(event = event + 1, v - 1, v); Surv(v, factor(flag))
  ")
)))

# What R refuses.
value("expression-errors", results(lines_of("
  0 < x < 1; x == z == k; x < z != flag; mean(x, TRUE); mean(x, z); mean(x, c(0.1, 0.2)); median(x, z); sd(x, z)
  quantile(x, 1.5); sqrt(x, 2); abs(); log(x, 2, 3); I(x, z); ifelse(flag, 1); sqrt(a); a + 1; !a; sum(a); max(g)
  x %in% seq(1, 9, by = 2, length.out = 3); x %in% seq(1, 9, 2, 3); x %in% seq(1, 9, by = -1); x %in% seq(1, NA)
  cut(x, 1); cut(x, c(0, 0, 1)); cut(x, 0:2, 'one'); factor(a, c('p', 'p')); factor(a, labels = 1:2); relevel(g, 'w')
  quantile(gap, na.rm = FALSE); poly(flag, 2); scale(x, 1:2); as.numeric(g) + a
  Surv(v, event, type = 'counting'); Surv(v - 1, v, event, type = 'right'); Surv(v - 1, v, event, 'right'); Surv(v, 1)
")))

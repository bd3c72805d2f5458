site_name: mboost_py
docs_dir: build/pages
site_dir: build/site
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            filters: ["!^_", "^__getitem__$"]
            heading_level: 3
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - README.md
  - Predict from a table:
      - docs/automatic.md
      - docs/forecasting.md
      - docs/judging.md
      - docs/scikit-learn.md
  - Write an additive model:
      - docs/start.md
      - docs/formulas.md
      - docs/families.md
      - docs/tuning.md
  - Test an effect:
      - docs/inference.md
  - Analyse survival:
      - docs/survival.md
  - Model a distribution:
      - docs/distributions.md
  - Price a risk:
      - docs/pricing.md
      - docs/edits.md
  - Put a model into use:
      - docs/saving.md
      - docs/export.md
      - docs/report.md
  - Work with many rows:
      - docs/partitions.md
  - Worked analyses:
      - vignettes/automatic.md
      - vignettes/forecast.md
      - vignettes/bodyfat.md
      - vignettes/survival.md
      - vignettes/rating.md
      - vignettes/tariff.md
      - vignettes/distributions.md
      - vignettes/selection.md
      - vignettes/beyond.md
      - vignettes/adaboost.md
  - Reference:
      - docs/reference.md
      - docs/methods.md
      - docs/automatic-method.md
      - docs/from-r.md
      - docs/comparison.md
      - docs/speed.md
      - docs/limits.md
      - data/README.md
      - CHANGELOG.md
  - Extend the package:
      - docs/extending.md
      - docs/architecture.md

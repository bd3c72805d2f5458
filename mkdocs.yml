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
  - docs/start.md
  - docs/comparison.md
  - CHANGELOG.md
  - Guides:
      - docs/automatic.md
      - docs/formulas.md
      - docs/families.md
      - docs/survival.md
      - docs/distributions.md
      - docs/tuning.md
      - docs/judging.md
      - docs/inference.md
      - docs/partitions.md
      - docs/edits.md
      - docs/saving.md
      - docs/export.md
      - docs/report.md
      - docs/scikit-learn.md
      - docs/extending.md
      - docs/from-r.md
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
  - Background:
      - docs/reference.md
      - docs/methods.md
      - docs/speed.md
      - docs/limits.md
      - data/README.md
      - docs/architecture.md

site_name: unmix
strict: true
theme:
  name: material
  font: false
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Commands: [tutorial.md, commands.md, files.md, plots.md]
  - Shares: [shares.md, studies.md, without-references.md, method.md, counts.md, diagnostic-tests.md, planning.md]
  - Covariates and guides: [regression.md, serosurvey.md, age-length-key.md]
  - Separation: [separation.md, random-share.md, published-values.md]
  - Densities: [densities.md, density-examples.md, kernels.md, bandwidth.md, dimensions.md, risk.md, moving.md]
  - classifiers.md
  - adapters.md
  - inputs.md
  - large-data.md
  - Figures:
      - figures.md
      - figures/shares.md
      - figures/without-references.md
      - figures/regression.md
      - figures/counts.md
      - figures/separation.md
      - figures/classifiers.md
      - figures/densities.md
      - figures/commands.md
  - Reference: [reference/shares.md, reference/separation.md, reference/densities.md, reference/other.md]
  - architecture.md

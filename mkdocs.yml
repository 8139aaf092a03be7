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
  - tutorial.md
  - glossary.md
  - Guides: [serosurvey.md, diagnostic-tests.md, age-length-key.md, classifiers.md]
  - Shares: [shares.md, studies.md, regression.md, without-references.md, counts.md, planning.md]
  - Separation: [separation.md, random-share.md]
  - Densities: [densities.md, density-examples.md, dimensions.md, moving.md]
  - Input and output: [commands.md, files.md, inputs.md, large-data.md, plots.md, adapters.md]
  - Mathematics: [method.md, bandwidth.md, kernels.md, risk.md, published-values.md]
  - Figures:
      - figures.md
      - figures/shares.md
      - figures/without-references.md
      - figures/regression.md
      - figures/counts.md
      - figures/separation.md
      - figures/classifiers.md
      - figures/densities.md
      - figures/speed.md
      - figures/commands.md
  - Reference:
      - reference/shares.md
      - reference/counts.md
      - reference/posteriors.md
      - reference/separation.md
      - reference/densities.md
      - reference/other.md
  - architecture.md

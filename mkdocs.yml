site_name: gpubn
site_description: Uniformly random Bayesian networks, by the billion, on a GPU
theme: readthedocs

nav:
  - index.md
  - tour.md
  - Using it:
      - sampling.md
      - python.md
      - your-networks.md
      - inference.md
      - learning.md
      - studies.md
      - recipes.md
      - large-runs.md
  - Reference:
      - api.md
      - formats.md
      - store.md
      - glossary.md
  - Behind it:
      - uniformity.md
      - speed.md
      - development.md

markdown_extensions: [pymdownx.superfences]

validation:
  omitted_files: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [scripts/api_reference.py]
            # The second leaves out what only gpubn's own modules use.
            filters: ["!^_", "!^(batch|source|structure|all_parents|table_starts)$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_signature_annotations: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

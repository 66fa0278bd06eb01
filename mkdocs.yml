site_name: paritywatch

theme:
  font: false
  features: [navigation.sections, content.code.copy]

validation:
  not_found: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [service]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            show_labels: false
            separate_signature: true
            show_signature_annotations: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_options: {warn_missing_types: false}

markdown_extensions:
  - admonition
  - pymdownx.snippets: {check_paths: true}
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format

nav:
  - index.md
  - Start:
      - tutorial.md
      - criteria.md
      - other-tools.md
  - Guides:
      - audits.md
      - decisions.md
      - subgroups.md
      - regression.md
      - diagnoses.md
      - mitigations.md
      - studies.md
      - sequences.md
      - reports.md
      - small-counts.md
      - monitoring.md
      - alerts.md
      - webhooks.md
      - endpoints.md
  - Interfaces:
      - library.md
      - cli.md
      - api.md
      - files.md
      - operations.md
      - privacy.md
  - Reference:
      - reference/python.md
      - reference/commands.md
      - glossary.md
      - statistics.md
      - benchmarks.md
      - development.md

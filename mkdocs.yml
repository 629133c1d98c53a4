site_name: hprofile
site_dir: build/site
use_directory_urls: false # so that the site can be opened from its folder
theme: {name: readthedocs, highlightjs: false}
extra_css: [tables.css]
markdown_extensions: [tables, {toc: {permalink: false}}]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
nav:
  - index.md
  - install.md
  - tutorial.md
  - How to:
      - how-to/shipped.md
      - how-to/sb3.md
      - how-to/torch.md
      - how-to/any-policy.md
      - how-to/robot.md
      - how-to/memory.md
      - how-to/preprocessing.md
      - how-to/game.md
      - how-to/groups.md
      - how-to/shift.md
      - how-to/repair.md
      - how-to/cluster.md
      - how-to/figures.md
      - how-to/extend.md
  - Explanation:
      - explanation/method.md
      - explanation/which-method.md
      - explanation/reliance.md
      - explanation/statistics.md
  - findings.md
  - errors.md
  - glossary.md
  - Reference:
      - reference/commands.md
      - reference/library.md
      - reference/config.md
      - reference/config-files.md
      - reference/agents.md
      - reference/checkpoints.md
      - reference/saliency.md
      - reference/analyses.md
      - reference/counterfactuals.md
      - reference/environments.md
      - reference/pong.md
      - reference/arm.md
      - reference/report.md
      - reference/results.md
      - reference/replication.md
      - reference/ledger.md
      - reference/benchmarks.md
      - reference/architecture.md

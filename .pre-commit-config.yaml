# The hooks use the tools of the active environment, as .ci/run does: pip install -e ".[dev]"
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, jupyter, markdown]
      - id: mypy
        name: mypy
        entry: mypy src
        language: system
        files: ^src/.*\.py$
        pass_filenames: false
      - id: no-notebook-outputs
        name: notebooks are stored without outputs
        entry: '"output_type":'
        language: pygrep
        types: [jupyter]

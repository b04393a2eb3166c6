- insert:
    - id: qmd-autosearch
      name: dsh-qmd-autosearch

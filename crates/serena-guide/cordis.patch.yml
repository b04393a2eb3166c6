- insert:
    - id: serena-guide
      name: dsh-serena-guide

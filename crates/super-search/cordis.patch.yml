- insert:
    - id: super-search
      name: dsh-super-search

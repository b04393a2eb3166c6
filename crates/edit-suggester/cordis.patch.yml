- insert:
    - id: edit-suggester
      name: dsh-edit-suggester
      config:
        enabled: false

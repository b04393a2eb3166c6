families:
  edit/Payments:
    priority: 0
    signals:
      - pattern: '^shop/(\w+)\.py$'
        weight: 3
    targets:
      - path: tests/test_$1.py
        reason: its tests
      - path: notes/payments.md
        reason: what support tells customers

# The families of an ordinary Rust, JavaScript, Python or Go repository.
# With `infer` they name the kind of an edit, and evidence picks the companions.
# With `extends: builtin` they are part of your pack, and every target that exists is named.
version: 1
families:
  edit/Version:
    priority: 1
    threshold: 0.85
    signals:
      - pattern: '(?:^|/)(?:Cargo\.toml|package\.json|pyproject\.toml|setup\.(?:py|cfg)|go\.mod|VERSION|_*(?:version|about)_*\.(?:py|go|ts|js|txt))$'
        weight: 2.5
    targets:
      - { path: Cargo.lock, prior: 0.9, reason: the locked versions }
      - { path: package-lock.json, prior: 0.9, reason: the locked versions }
      - { path: pnpm-lock.yaml, prior: 0.9, reason: the locked versions }
      - { path: yarn.lock, prior: 0.9, reason: the locked versions }
      - { path: uv.lock, prior: 0.9, reason: the locked versions }
      - { path: poetry.lock, prior: 0.9, reason: the locked versions }
      - { path: go.sum, prior: 0.9, reason: the module checksums }
      - { path: '{CHANGELOG,CHANGES,HISTORY,History,NEWS}.{md,rst}', prior: 0.8, reason: the release notes }
      - { path: README.md, prior: 0.4, reason: the install instructions }

  edit/Config:
    priority: 2
    signals:
      - pattern: '(?i)(?:^|/)(?:config|configuration|settings|options)(?:/mod|/index|/__init__)?\.(?:rs|[cm]?[jt]s|py|go|toml|ya?ml|json)$'
        weight: 2.5
    targets:
      - { path: 'docs/{config,configuration,settings,options}.{md,rst}', prior: 0.8, reason: the settings reference }
      - { path: '*.{example,sample}{,.*}', prior: 0.7, reason: the sample configuration }
      - { path: README.md, prior: 0.6, reason: the section on settings }

  edit/Symbol:
    priority: 3
    signals:
      - pattern: '^(?!(?:.*/)?(?:tests?|__tests__|spec)/)(?!(?:.*/)?test_)(?!.*[._](?:test|spec)\.[a-z]+$)(?<folder>(?:.*/)?)(?<stem>[^/]+)\.(?<ext>rs|[cm]?[jt]sx?|py|go)$'
        weight: 2.5
    targets:
      - { path: '${folder}${stem}_test.${ext}', prior: 0.8, reason: its tests }
      - { path: '${folder}${stem}.test.${ext}', prior: 0.8, reason: its tests }
      - { path: '${folder}${stem}.spec.${ext}', prior: 0.8, reason: its tests }
      - { path: '{test,tests,__tests__}/{test_,}${stem}{,.test,.spec}.${ext}', prior: 0.8, reason: its tests }
      - { path: '${folder}${stem}.d.ts', prior: 0.7, reason: its type declarations }
      - { path: '${folder}${stem}.pyi', prior: 0.7, reason: its type declarations }
      - { path: 'docs/${stem}.{md,rst}', prior: 0.5, reason: its documentation }

  edit/Test:
    priority: 4
    signals:
      - pattern: '^(?=(?:.*/)?(?:tests?|__tests__|spec)/|(?:.*/)?test_|.*[._](?:test|spec)\.[a-z]+$)(?<folder>(?:.*/)?)(?:test_)?(?<stem>[^/]+?)(?:[._](?:test|spec))?\.(?<ext>rs|[cm]?[jt]sx?|py|go)$'
        weight: 2.5
    targets:
      - { path: '${folder}${stem}.${ext}', prior: 0.7, reason: the code that it tests }
      - { path: '{src,lib}/{,*/}${stem}.${ext}', prior: 0.7, reason: the code that it tests }
      - { path: '${folder}__snapshots__/${stem}.*.snap', prior: 0.6, reason: its snapshots }

  edit/Doc:
    priority: 5
    signals:
      - pattern: '(?:^|/)docs?/.*\.(?:mdx?|rst|adoc)$'
        weight: 2.5
    targets:
      - { path: 'docs/{index,SUMMARY}.{md,rst}', prior: 0.5, reason: the table of contents }
      - { path: mkdocs.yml, prior: 0.5, reason: the site's navigation }

  edit/Prose:
    priority: 6
    signals:
      - pattern: '^(?<folder>(?:.*/)?)(?<stem>[^/.]+)[^/]*\.(?<ext>mdx?|rst|adoc)$'
        weight: 2.5
    targets:
      - { path: '${folder}${stem}{,.*,_??,-??}.${ext}', prior: 0.8, reason: the same page in another language }

  edit/Workflow:
    priority: 7
    signals:
      - pattern: '(?:^|/)(?:\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci/[^/]+|Makefile|[Jj]ustfile|Dockerfile|tox\.ini|noxfile\.py)$'
        weight: 2.5
    targets:
      - { path: '.github/workflows/*.{yml,yaml}', prior: 0.6, reason: the same tools and steps in CI }
      - { path: CONTRIBUTING.md, prior: 0.4, reason: how to run the checks }

# Which files belong together in this repository. After an edit, edit-suggester names those not yet touched.
# Try a change with `dsh-edit-suggester suggest PATH`, and check the file with `dsh-edit-suggester doctor`.
version: 1

# The families of an ordinary Rust, JavaScript, Python or Go repository: tests, lock files, changelogs and the like.
# extends: builtin

families:
  # Each key starts with `edit/`. Of the families that match an edited path, the one with the most weight speaks.
  #
  # edit/Module:
  #   signals:
  #     - pattern: '^src/(.+)\.rs$'   # a regular expression on the path from the root
  #       weight: 2.5                 # it takes 1.7 in all to speak
  #   targets:
  #     - path: tests/$1.rs           # a file, a folder or a glob; $1 is the pattern's first group
  #       reason: the tests of $1     # a target without a reason is never named
  #     - path: /README.md            # with a leading /, only the one at the root
  #       reason: the overview
  #     - path: '*/CHANGELOG.md'      # quote a path that starts with *
  #       prior: 0.4                  # higher comes first; 0.6 by default
  #       reason: the release notes

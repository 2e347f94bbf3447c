# There is no pre-push hook here: the framework hides deleted refs, and all but one of the pushed ones.
- id: prereg
  name: prereg
  description: Blocks early outcomes, undeclared changes to frozen or sealed files, and key material.
  entry: prereg hooks run pre-commit
  language: python
  stages: [pre-commit, pre-merge-commit]
  always_run: true
  pass_filenames: false
  verbose: true # or a warning would go unseen
  minimum_pre_commit_version: "3.2.0"

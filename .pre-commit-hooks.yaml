- id: holdover-check
  name: holdover check
  description: Finds capacity mistakes in holdover.yaml and in cluster tools' files.
  entry: holdover check
  language: python
  files: '\.(ya?ml|json|template|tf|tofu)$'
  require_serial: true # some rules read several files together

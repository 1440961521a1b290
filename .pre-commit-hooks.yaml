- id: runner-validate
  name: runner validate
  description: Check pipelines, formations and courts without running them.
  entry: runner validate
  language: python
  files: (^|[/.])(formation|pipeline|court)\.ya?ml$|(^|/)formations/[^/]+\.ya?ml$
  exclude: ^\.(github|gitlab)/

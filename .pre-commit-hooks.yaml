- id: kb-fmt
  name: kb fmt
  description: Lay rule files out in the one style.
  entry: kb fmt
  language: python
  files: \.rules$
- id: kb-check
  name: kb check
  description: Prove rule files free of errors, and their expectations met.
  entry: kb check
  language: python
  files: \.rules$

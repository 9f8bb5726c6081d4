- id: dirderive-check
  name: dirderive check
  description: Check the derivations in LaTeX, Markdown and notebook files
  entry: dirderive check
  language: python
  files: \.(tex|md|qmd|Rmd|ipynb)$

format: jb-book
root: index
parts:
  - caption: Results
    chapters:
      - file: branching_diffusion
      - file: speed
      - file: your_runs
  - caption: Manual
    chapters:
      - file: method
      - file: running
      - file: python
      - file: contributing
      - file: credits

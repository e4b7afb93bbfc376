format: jb-book
root: index
parts:
  - caption: Methods
    chapters:
      - file: method
      - file: flow_method
      - file: differences
  - caption: Results
    chapters:
      - file: branching_diffusion
      - file: cell_cycle
      - file: hmtdna
      - file: sphere_flows
      - file: torus_flows
      - file: continental_drift
      - file: earth_events
      - file: speed
      - file: origins
      - file: your_runs
  - caption: Manual
    chapters:
      - file: running
      - file: result_files
      - file: hardware
      - file: choosing
      - file: own_data
      - file: own_cells
      - file: own_genomes
      - file: python
      - file: flow_python
      - file: api
      - file: contributing
      - file: credits

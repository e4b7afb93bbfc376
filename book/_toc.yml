format: jb-book
root: index
parts:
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
      - file: your_runs
  - caption: Manual
    chapters:
      - file: running
      - file: own_data
      - file: own_cells
      - file: own_genomes
      - file: method
      - file: python
      - file: flow_method
      - file: flow_python
      - file: contributing
      - file: credits
